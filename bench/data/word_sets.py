# FORWARD textsiege.tasks.data.word_lists
# ruff: noqa
from textsiege.tasks.data.word_lists import Categories as Categories
from textsiege.tasks.data.word_lists import Pairs as Pairs
from textsiege.tasks.data.word_lists import read_word_set as read_word_set
