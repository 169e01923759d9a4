# FORWARD textsiege.victims.transformer.hub
# ruff: noqa
from textsiege.victims.transformer.hub import Stamp as Stamp
from textsiege.victims.transformer.hub import model_files as model_files
from textsiege.victims.transformer.hub import is_model_file as is_read
from textsiege.victims.transformer.hub import stamp_of as stamp_of
from textsiege.victims.transformer.hub import is_adapter as is_adapter
