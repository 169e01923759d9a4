# FORWARD textsiege.reports.diagnostics
# ruff: noqa
from textsiege.reports.diagnostics import score_flags as score_flags
