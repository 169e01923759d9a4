# FORWARD textsiege.tasks.data.formats
# ruff: noqa
from textsiege.tasks.data.formats import read_table as read_table
from textsiege.tasks.data.files import file_format as file_format
from textsiege.tasks.tagging.conll import CONLL_FORMATS as CONLL_FORMATS
