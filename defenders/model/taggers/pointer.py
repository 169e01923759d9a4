# FORWARD textsiege.tasks.tagging.pointer
# ruff: noqa
from textsiege.tasks.tagging.pointer import BACKBONES as BACKBONES
from textsiege.tasks.tagging.pointer import HEAD_DROPOUT as HEAD_DROPOUT
from textsiege.tasks.tagging.pointer import NEW_DECODER_LAYERS as NEW_DECODER_LAYERS
from textsiege.tasks.tagging.pointer import FEWEST_STEPS as FEWEST_STEPS
from textsiege.tasks.tagging.pointer import STEPS_PER_WORD as STEPS_PER_WORD
from textsiege.tasks.tagging.pointer import NO_TARGET as NO_TARGET
from textsiege.tasks.tagging.pointer import PointerTagger as PointerTagger
