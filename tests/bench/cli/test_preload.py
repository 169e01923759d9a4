"""What the command imports before its first query."""

import subprocess
import sys

import pytest

PROGRAM = """
import builtins, sys
real_import = builtins.__import__
from textsiege.bench.libraries import import_libraries
import_libraries()
assert builtins.__import__ is real_import
import textsiege.bench.executors.local
slow = {"bert_score", "datasets", "flair", "matplotlib", "pandas", "scipy.stats", "sklearn"}
assert not slow & set(sys.modules), slow & set(sys.modules)

from transformers.utils.import_utils import define_import_structure
models = sys.modules["transformers.models"]
plain = type(models)(models.__name__, models.__file__, define_import_structure(models.__file__))
assert models._class_to_module == plain._class_to_module != {}

# What was put off still works.
from nltk.metrics.scores import approxrand
approxrand([1, 2], [3, 4], shuffles=2, verbose=True)
from textsiege.attackers.adapter.imports import textattack
assert textattack.loggers.csv_logger.pd.DataFrame([1]).shape == (1, 1)
assert textattack.transformations.word_swaps.word_swap_change_number.num2words(2) == "two"
"""


@pytest.mark.long
def test_unused_libraries_load_only_when_they_are_used():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
