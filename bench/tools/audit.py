# FORWARD textsiege.bench.commands.audit
# ruff: noqa
from textsiege.bench.commands.audit import export_sheet as export_sheet
from textsiege.bench.commands.audit import import_sheet as import_sheet
