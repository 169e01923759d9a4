# FORWARD textsiege.bench.training.models
# ruff: noqa
from textsiege.bench.training.models import StabilizerTransferBuilder as StabilizerTransferMaker
