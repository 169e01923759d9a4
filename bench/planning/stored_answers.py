# FORWARD textsiege.bench.specs.answer_cache
# ruff: noqa
from textsiege.bench.specs.answer_cache import AnswerCache as StoredAnswers
