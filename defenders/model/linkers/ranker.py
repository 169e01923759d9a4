# FORWARD textsiege.tasks.linking.rankers
# ruff: noqa
from textsiege.tasks.linking.rankers import NEXT_SENTENCE as NEXT_SENTENCE
from textsiege.tasks.linking.rankers import TransformerRanker as TransformerRanker
