# FORWARD textsiege.bench.commands.mimic
# ruff: noqa
from textsiege.bench.commands.mimic import TYPOS as TYPOS
from textsiege.bench.commands.mimic import TOPS as TOPS
from textsiege.bench.commands.mimic import WordTest as WordTest
from textsiege.bench.commands.mimic import mimic_scores as mimic_scores
