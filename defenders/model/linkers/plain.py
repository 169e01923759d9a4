# FORWARD textsiege.tasks.linking.rankers
# ruff: noqa
from textsiege.tasks.linking.rankers import K1 as K1
from textsiege.tasks.linking.rankers import B as B
from textsiege.tasks.linking.rankers import RuleLinker as PlainLinker
from textsiege.tasks.linking.rankers import bm25 as bm25
