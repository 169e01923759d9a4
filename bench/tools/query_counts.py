# FORWARD textsiege.bench.commands.dry_run
# ruff: noqa
from textsiege.bench.commands.dry_run import most_queries as most_queries
from textsiege.bench.commands.dry_run import queries_text as queries_text
