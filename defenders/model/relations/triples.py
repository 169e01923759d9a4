# FORWARD textsiege.tasks.classification.relations
# ruff: noqa
from textsiege.tasks.classification.relations import Triple as Triple
from textsiege.tasks.classification.relations import EntityPair as Pair
from textsiege.tasks.classification.relations import triples_of as triples_of
