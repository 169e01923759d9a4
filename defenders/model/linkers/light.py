# FORWARD textsiege.tasks.linking.light_linker
# ruff: noqa
from textsiege.tasks.linking.light_linker import UNKNOWN as UNKNOWN
from textsiege.tasks.linking.light_linker import UNKNOWN_SHARE as UNKNOWN_SHARE
from textsiege.tasks.linking.light_linker import LightLinker as LightLinker
