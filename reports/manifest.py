# FORWARD textsiege.core.manifest
# ruff: noqa
from textsiege.core.manifest import Table as Table
from textsiege.core.manifest import LABEL_NOISE as LABEL_NOISE
from textsiege.core.manifest import MIN_WORD_COVERAGE as MIN_WORD_COVERAGE
from textsiege.core.manifest import DataEntry as DataEntry
from textsiege.core.manifest import ResourcesEntry as ResourcesEntry
from textsiege.core.manifest import Sweep as Sweep
from textsiege.core.manifest import DefenderEntry as DefenderEntry
from textsiege.core.manifest import AttackEntry as AttackEntry
from textsiege.core.manifest import Scoring as Scoring
from textsiege.core.manifest import ModelEntry as ModelEntry
from textsiege.core.manifest import CellEntry as CellEntry
from textsiege.core.manifest import Environment as Environment
from textsiege.core.manifest import Manifest as Manifest
