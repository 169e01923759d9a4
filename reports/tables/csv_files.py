# FORWARD textsiege.reports.data_files
# ruff: noqa
from textsiege.reports.data_files import csv_text as csv_text
