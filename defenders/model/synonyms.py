# FORWARD textsiege.defenders.methods.synonyms
# ruff: noqa
from textsiege.defenders.methods.synonyms import SYNONYMS_FILE as SYNONYMS_FILE
from textsiege.defenders.methods.synonyms import MAX_CORNERS as MAX_CORNERS
from textsiege.defenders.methods.synonyms import Hull as Hull
from textsiege.defenders.methods.synonyms import mixture_delta as moved_to
from textsiege.defenders.methods.synonyms import Synonyms as Synonyms
