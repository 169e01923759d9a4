# FORWARD textsiege.bench.resources
# ruff: noqa
from textsiege.bench.resources import SENTENCE_ENCODER as SENTENCE_ENCODER
from textsiege.bench.resources import RESOURCE_NAMES as RESOURCE_NAMES
from textsiege.bench.resources import LEXICONS as LEXICONS
from textsiege.bench.resources import LoadedResources as LoadedResources
from textsiege.bench.resources import load_resources as load_resources
from textsiege.bench.resources import _lexicons_key as _lexicons_key
