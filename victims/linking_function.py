# FORWARD textsiege.tasks.linking.function
# ruff: noqa
from textsiege.tasks.linking.function import LinkingFunction as LinkingFunction
from textsiege.tasks.linking.function import _is_scored as _is_scored
