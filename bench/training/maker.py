# FORWARD textsiege.bench.training.builder
# ruff: noqa
from textsiege.bench.training.builder import SUMMARY_FILE as SUMMARY_FILE
from textsiege.defenders.base import Progress as Progress
from textsiege.bench.training.builder import Summary as Summary
from textsiege.bench.training.builder import TimeSearches as TimeSearches
from textsiege.bench.training.builder import Exposure as Exposure
from textsiege.bench.training.builder import BuildContext as Workplace
from textsiege.bench.training.builder import ArtifactBuilder as Maker
from textsiege.bench.training.builder import without_fields as without_fields
from textsiege.bench.training.builder import identity as identity
