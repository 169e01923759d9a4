# FORWARD textsiege.bench.executors.ray_executor
# ruff: noqa
from textsiege.bench.executors.ray_executor import RayExecutor as RayExecutor
