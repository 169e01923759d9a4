# FORWARD textsiege.defenders.methods.love_mimics
# ruff: noqa
from textsiege.defenders.methods.love_mimics import BUCKETS as BUCKETS
from textsiege.defenders.methods.love_mimics import SIZES as SIZES
from textsiege.defenders.methods.love_mimics import ngrams as ngrams
from textsiege.defenders.methods.love_mimics import NgramMimic as NgramMimic
