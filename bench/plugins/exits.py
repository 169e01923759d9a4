# FORWARD textsiege.bench.plugins.loading
# ruff: noqa
from textsiege.bench.plugins.loading import refusing_exits as refusing_exits
