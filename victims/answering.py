# FORWARD textsiege.victims.function
# ruff: noqa
from textsiege.victims.function import StructuredFunction as AnsweringFunction
from textsiege.victims.function import is_list as is_list
