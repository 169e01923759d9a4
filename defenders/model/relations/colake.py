# FORWARD textsiege.tasks.classification.colake
# ruff: noqa
from textsiege.tasks.classification.colake import CHOSEN_SHARE as CHOSEN_SHARE
from textsiege.tasks.classification.colake import MASKED_SHARE as MASKED_SHARE
from textsiege.tasks.classification.colake import RANDOM_SHARE as RANDOM_SHARE
from textsiege.tasks.classification.colake import GRAPHS_AT_ONCE as GRAPHS_AT_ONCE
from textsiege.tasks.classification.colake import GraphBatch as GraphBatch
from textsiege.tasks.classification.colake import GraphModel as GraphModel
