# FORWARD textsiege.defenders.methods.love_mimics
# ruff: noqa
from textsiege.defenders.methods.love_mimics import KEY_WIDTH as KEY_WIDTH
from textsiege.defenders.methods.love_mimics import PADDING as PADDING
from textsiege.defenders.methods.love_mimics import spellings as spellings
from textsiege.defenders.methods.love_mimics import AttentionMimic as AttentionMimic
