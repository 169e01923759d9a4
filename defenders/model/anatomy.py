# FORWARD textsiege.victims.transformer.architectures
# ruff: noqa
from textsiege.victims.transformer.architectures import Map as Map
from textsiege.victims.transformer.architectures import FAMILIES as FAMILIES
from textsiege.victims.transformer.architectures import MODEL_SUFFIXES as MODEL_SUFFIXES
from textsiege.victims.transformer.architectures import Layer as Layer
from textsiege.victims.transformer.architectures import Anatomy as Anatomy
from textsiege.victims.transformer.architectures import Dropouts as Dropouts
from textsiege.victims.transformer.architectures import anatomy_of as anatomy_of
from textsiege.victims.transformer.architectures import required_anatomy as required_anatomy
from textsiege.victims.transformer.architectures import dropouts_of as dropouts_of
from textsiege.victims.transformer.architectures import last_linear as last_linear
from textsiege.victims.transformer.architectures import watching as watching
from textsiege.victims.transformer.architectures import pooled as pooled
from textsiege.victims.transformer.architectures import classify as classify
from textsiege.victims.transformer.architectures import finishing_first_token_alone as finishing_first_token_alone
from textsiege.victims.transformer.architectures import _bert_layer as _bert_layer
from textsiege.victims.transformer.architectures import _distilbert_layer as _distilbert_layer
