# FORWARD textsiege.bench.commands.dry_run
# ruff: noqa
from textsiege.bench.commands.dry_run import dry_run as dry_run
from textsiege.bench.commands.dry_run import _untrained as _untrained
from textsiege.bench.commands.dry_run import _roughly as _roughly
