# FORWARD textsiege.bench.plan
# ruff: noqa
from textsiege.bench.plan import Model as Model
from textsiege.bench.plan import Cell as Cell
from textsiege.bench.plan import Plan as Plan
from textsiege.bench.plan import make_plan as make_plan
from textsiege.bench.plan import _training_jobs as _training_jobs
from textsiege.bench.plan import _models as _models
from textsiege.bench.plan import _cells as _cells
from textsiege.bench.plan import _model_entry as _model_entry
from textsiege.bench.plan import _sources as _sources
from textsiege.bench.plan import _stages as _stages
