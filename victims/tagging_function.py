# FORWARD textsiege.tasks.tagging.function
# ruff: noqa
from textsiege.tasks.tagging.function import FORMS as FORMS
from textsiege.tasks.tagging.function import TYPE_KEYS as TYPE_KEYS
from textsiege.tasks.tagging.function import TaggingFunction as TaggingFunction
from textsiege.tasks.tagging.function import _read as _read
from textsiege.tasks.tagging.function import _is_tag as _is_tag
from textsiege.tasks.tagging.function import _scores_tags as _scores_tags
from textsiege.tasks.tagging.function import _is_piece as _is_piece
from textsiege.tasks.tagging.function import _places as _places
from textsiege.tasks.tagging.function import _word_tags as _word_tags
from textsiege.tasks.tagging.function import _entity as _entity
