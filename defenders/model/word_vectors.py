# FORWARD textsiege.bench.commands.mimic
# ruff: noqa
from textsiege.bench.commands.mimic import AT_ONCE as AT_ONCE
from textsiege.bench.commands.mimic import MIN_TYPO_LETTERS as MIN_TYPO_LETTERS
from textsiege.bench.commands.mimic import Embed as Embed
from textsiege.bench.commands.mimic import embedders as embedders
from textsiege.bench.commands.mimic import misspellings as misspellings
