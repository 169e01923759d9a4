# FORWARD textsiege.bench.commands.reproduce
# ruff: noqa
from textsiege.bench.commands.reproduce import stored_rows as stored_rows
from textsiege.bench.commands.reproduce import reproduce as reproduce
