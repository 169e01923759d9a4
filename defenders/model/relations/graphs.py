# FORWARD textsiege.tasks.classification.colake
# ruff: noqa
from textsiege.tasks.classification.colake import WORD as WORD
from textsiege.tasks.classification.colake import ENTITY as ENTITY
from textsiege.tasks.classification.colake import RELATION as RELATION
from textsiege.tasks.classification.colake import NEIGHBOUR_CHANCE as NEIGHBOUR_CHANCE
from textsiege.tasks.classification.colake import MASKED as MASKED
from textsiege.tasks.classification.colake import Node as Node
from textsiege.tasks.classification.colake import Graph as Graph
from textsiege.tasks.classification.colake import GraphBuilder as Grapher
