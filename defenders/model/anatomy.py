# FORWARD textsiege.victims.transformer.architectures
# ruff: noqa
from textsiege.victims.transformer.architectures import Map as Map
from textsiege.victims.transformer.architectures import FAMILIES as FAMILIES
from textsiege.victims.transformer.architectures import MODEL_SUFFIXES as MODEL_SUFFIXES
from textsiege.victims.transformer.architectures import Layer as Layer
from textsiege.victims.transformer.architectures import EncoderLayers as Anatomy
from textsiege.victims.transformer.architectures import Dropouts as Dropouts
from textsiege.victims.transformer.architectures import encoder_layers as anatomy_of
from textsiege.victims.transformer.architectures import require_encoder_layers as required_anatomy
from textsiege.victims.transformer.architectures import dropouts_of as dropouts_of
from textsiege.victims.transformer.architectures import last_linear as last_linear
from textsiege.victims.transformer.architectures import capture_outputs as watching
from textsiege.victims.transformer.architectures import pooled as pooled
from textsiege.victims.transformer.architectures import last_layer_on_first_token as finishing_first_token_alone
