# FORWARD textsiege.reports.significance
# ruff: noqa
from textsiege.reports.significance import Paired as Paired
