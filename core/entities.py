# FORWARD textsiege.tasks.tagging.entities
# ruff: noqa
from textsiege.tasks.tagging.entities import OUTSIDE as OUTSIDE
from textsiege.tasks.tagging.entities import UNTYPED as UNTYPED
from textsiege.tasks.tagging.entities import _PREFIXED as _PREFIXED
from textsiege.tasks.tagging.entities import _SUFFIXED as _SUFFIXED
from textsiege.tasks.tagging.entities import _AS_BIOES as _AS_BIOES
from textsiege.tasks.tagging.entities import _TYPE as _TYPE
from textsiege.tasks.tagging.entities import Entities as Entities
from textsiege.tasks.tagging.entities import Entity as Entity
from textsiege.tasks.tagging.entities import Tagged as Tagged
from textsiege.tasks.tagging.entities import words_in as words_in
from textsiege.tasks.tagging.entities import entities_in as entities_in
from textsiege.tasks.tagging.entities import as_answer as as_answer
from textsiege.tasks.tagging.entities import overlapping as overlapping
from textsiege.tasks.tagging.entities import flattened as flattened
from textsiege.tasks.tagging.entities import split_tag as split_tag
from textsiege.tasks.tagging.entities import is_tag as is_tag
from textsiege.tasks.tagging.entities import with_prefix as with_prefix
from textsiege.tasks.tagging.entities import is_io_scheme as is_io_scheme
from textsiege.tasks.tagging.entities import from_tags as from_tags
from textsiege.tasks.tagging.entities import as_tags as as_tags
from textsiege.tasks.tagging.entities import tags_for as tags_for
from textsiege.tasks.tagging.entities import tagged_by as tagged_by
from textsiege.tasks.tagging.entities import bracketed as bracketed
