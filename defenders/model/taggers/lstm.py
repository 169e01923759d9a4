# FORWARD textsiege.tasks.tagging.lstm
# ruff: noqa
from textsiege.tasks.tagging.lstm import WORD_WIDTH as WORD_WIDTH
from textsiege.tasks.tagging.lstm import CHARACTER_WIDTH as CHARACTER_WIDTH
from textsiege.tasks.tagging.lstm import FILTERS as FILTERS
from textsiege.tasks.tagging.lstm import STATE_WIDTH as STATE_WIDTH
from textsiege.tasks.tagging.lstm import DROPOUT as DROPOUT
from textsiege.tasks.tagging.lstm import RANDOM_ROWS as RANDOM_ROWS
from textsiege.tasks.tagging.lstm import VOCABULARY_FILE as VOCABULARY_FILE
from textsiege.tasks.tagging.lstm import CharacterCnn as CharacterCnn
from textsiege.tasks.tagging.lstm import BiLstm as BiLstm
from textsiege.tasks.tagging.lstm import LstmTagger as LstmTagger
from textsiege.tasks.tagging.lstm import max_marginals as max_marginals
