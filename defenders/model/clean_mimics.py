# FORWARD textsiege.defenders.methods.love_mimics
# ruff: noqa
from textsiege.defenders.methods.love_mimics import MAX_NGRAMS as MOST_NGRAMS
from textsiege.defenders.methods.love_mimics import KVQ_ROWS as KVQ_ROWS
from textsiege.defenders.methods.love_mimics import CleanMimic as CleanMimic
from textsiege.defenders.methods.love_mimics import Mimick as Mimick
from textsiege.defenders.methods.love_mimics import BagOfSubstrings as BagOfSubstrings
from textsiege.defenders.methods.love_mimics import KvqFh as KvqFh
from textsiege.defenders.methods.love_mimics import CLEAN_MIMICS as CLEAN_MIMICS
