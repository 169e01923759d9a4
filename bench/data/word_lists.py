# FORWARD textsiege.tasks.data.word_lists
# ruff: noqa
from textsiege.tasks.data.word_lists import load_neighbours as neighbours_named
from textsiege.tasks.data.word_lists import read_neighbours as read_neighbours
from textsiege.tasks.data.word_lists import read_stopwords as read_stopwords
