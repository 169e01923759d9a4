# FORWARD textsiege.bench.store.report_folder
# ruff: noqa
from textsiege.bench.store.report_folder import publish as publish
