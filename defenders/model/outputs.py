# FORWARD textsiege.victims.transformer.outputs
# ruff: noqa
from textsiege.victims.transformer.outputs import THE_REST as THE_REST
from textsiege.victims.transformer.outputs import ITS_ABSENCE as ITS_ABSENCE
from textsiege.victims.transformer.outputs import SINGLE_LABEL as SINGLE_LABEL
from textsiege.victims.transformer.outputs import IF_SINGLE_LABEL as IF_SINGLE_LABEL
from textsiege.victims.transformer.outputs import TOXICITY_LABELS as TOXICITY_LABELS
from textsiege.victims.transformer.outputs import class_names as class_names
from textsiege.victims.transformer.outputs import check_single_label as check_single_label
from textsiege.victims.transformer.outputs import check_outputs as check_outputs
from textsiege.victims.transformer.outputs import is_multi_label as is_multi_label
from textsiege.victims.transformer.outputs import select_columns as selected
