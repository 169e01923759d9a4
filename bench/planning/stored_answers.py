# FORWARD textsiege.bench.specs.answer_cache
# ruff: noqa
from textsiege.bench.specs.answer_cache import CHANGED as CHANGED
from textsiege.bench.specs.answer_cache import StoredAnswers as StoredAnswers
from textsiege.bench.specs.answer_cache import successes_on as successes_on
