# FORWARD textsiege.defenders.methods.adversarial_training
# ruff: noqa
from textsiege.defenders.methods.adversarial_training import FLOOR as FLOOR
from textsiege.defenders.methods.adversarial_training import BERT_BASE_SPREAD as BERT_BASE_SPREAD
from textsiege.defenders.methods.adversarial_training import BERT_BASE_WIDTH as BERT_BASE_WIDTH
from textsiege.defenders.methods.adversarial_training import distance_scale as distance_scale
from textsiege.defenders.methods.adversarial_training import norms as norms
from textsiege.defenders.methods.adversarial_training import shrinkage as shrinkage
from textsiege.defenders.methods.adversarial_training import Ascent as Ascent
