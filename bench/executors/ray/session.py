# FORWARD textsiege.bench.executors.ray_cluster
# ruff: noqa
from textsiege.bench.executors.ray_cluster import connected as connected
from textsiege.bench.executors.ray_cluster import LOOPBACK as LOOPBACK
from textsiege.bench.executors.ray_cluster import private_to_this_machine as private_to_this_machine
