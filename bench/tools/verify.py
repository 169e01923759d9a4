# FORWARD textsiege.bench.commands.verify
# ruff: noqa
from textsiege.bench.commands.verify import verify_run as verify_run
