# FORWARD textsiege.tasks.discovery.clusters
# ruff: noqa
from textsiege.tasks.discovery.clusters import TEXTS_AT_ONCE as TEXTS_AT_ONCE
from textsiege.tasks.discovery.clusters import NEVER as NEVER
from textsiege.tasks.discovery.clusters import LowerStates as Lower
from textsiege.tasks.discovery.clusters import ClusterModel as ClusterModel
