# FORWARD textsiege.tasks.linking.models
# ruff: noqa
from textsiege.tasks.linking.models import Linker as Linker
from textsiege.tasks.linking.models import Trigram as Trigram
from textsiege.tasks.linking.models import Popularity as Popularity
from textsiege.tasks.linking.models import BM25 as BM25
from textsiege.tasks.linking.models import Light as Light
from textsiege.tasks.linking.models import CrossEncoder as CrossEncoder
from textsiege.tasks.linking.models import AcroBERT as AcroBERT
