# FORWARD textsiege.bench.config.schema
# ruff: noqa
from textsiege.bench.config.schema import check_fit as check_fit
