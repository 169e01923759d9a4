# FORWARD
# ruff: noqa
from textsiege.defenders.methods.ada import TEXTS_FILE as TEXTS_FILE
from textsiege.defenders.base import PATH as PATH
from textsiege.defenders.methods.love import MimicKind as MimicKind
from textsiege.defenders.methods.ada import AdversarialTexts as AdversarialTexts
from textsiege.defenders.methods.synonyms import SynonymTable as SynonymTable
from textsiege.defenders.methods.love import MimicTraining as MimicTraining
