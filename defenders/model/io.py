# FORWARD textsiege.defenders.model_io
# ruff: noqa
from textsiege.defenders.methods.love_mimics import MIMIC_FILE as MIMIC_FILE
from textsiege.defenders.model_io import PREFIX_FILE as PREFIX_FILE
from textsiege.defenders.model_io import MODULE_FILE as MODULE_FILE
from textsiege.defenders.model_io import TRAINING_MODULE_FILE as TRAINING_MODULE_FILE
from textsiege.victims.transformer.loading import from_backbone as from_backbone
from textsiege.defenders.model_io import load as load
from textsiege.defenders.model_io import attach_stored_prefix as attach_stored_prefix
from textsiege.victims.transformer.loading import as_classifier as as_classifier
from textsiege.defenders.methods.love_mimics import load_mimic as load_mimic
from textsiege.defenders.model_io import save as save
from textsiege.victims.errors import ModelError as ModelError
