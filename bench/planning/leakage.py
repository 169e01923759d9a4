# FORWARD textsiege.bench.describe
# ruff: noqa
from textsiege.bench.describe import ALIKE as ALIKE
from textsiege.bench.describe import Leakage as Leakage
from textsiege.bench.describe import _edits as _edits
from textsiege.bench.describe import _with_alike as _with_alike
