# FORWARD textsiege.tasks.data.word_lists
# ruff: noqa
from textsiege.tasks.data.word_lists import PUBLISHED_TABLES as PUBLISHED_TABLES
from textsiege.tasks.data.word_lists import PublishedTable as PublishedTable
from textsiege.tasks.data.word_lists import name_of_table as name_of_table
