# FORWARD textsiege.defenders.methods.synonyms
# ruff: noqa
from textsiege.defenders.methods.synonyms import SynonymDefender as SynonymDefender
from textsiege.defenders.methods.synonyms import synonyms_of as synonyms_of
