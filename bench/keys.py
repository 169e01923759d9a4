# FORWARD
# ruff: noqa
from textsiege.core.hashing import files_key as files_key
from textsiege.core.hashing import files_key_of as files_key_of
from textsiege.core.manifest import REVISIONS as REVISIONS
from textsiege.tasks.data.dataset import hash_examples as rows_key
