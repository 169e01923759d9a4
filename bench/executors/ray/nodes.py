# FORWARD textsiege.bench.executors.ray_cluster
# ruff: noqa
from textsiege.bench.executors.ray_cluster import checked_nodes as checked_nodes
from textsiege.bench.executors.ray_cluster import Nodes as Nodes
