# FORWARD textsiege.reports.agreement
# ruff: noqa
from textsiege.reports.agreement import Repeat as Repeat
from textsiege.reports.agreement import beyond_rounding as beyond_rounding
from textsiege.reports.agreement import exact_faults as exact_faults
from textsiege.reports.agreement import rough_faults as rough_faults
