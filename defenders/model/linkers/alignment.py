# FORWARD textsiege.tasks.linking.light_linker
# ruff: noqa
from textsiege.tasks.linking.light_linker import LETTER_WIDTH as LETTER_WIDTH
from textsiege.tasks.linking.light_linker import LETTER_STATES as LETTER_STATES
from textsiege.tasks.linking.light_linker import KERNELS as KERNELS
from textsiege.tasks.linking.light_linker import FILTERS as FILTERS
from textsiege.tasks.linking.light_linker import CONTEXT_STATES as CONTEXT_STATES
from textsiege.tasks.linking.light_linker import HIDDEN as HIDDEN
from textsiege.tasks.linking.light_linker import DROPOUT as DROPOUT
from textsiege.tasks.linking.light_linker import Side as Side
from textsiege.tasks.linking.light_linker import aligned as aligned
from textsiege.tasks.linking.light_linker import AlignmentNetwork as AlignmentNetwork
