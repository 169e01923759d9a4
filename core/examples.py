"""A text with its right answer."""

from typing import Any, NamedTuple

from textsiege.core.spans import Spans
from textsiege.core.text import Text

Answer = Any  # any JSON value but null; its task gives it a meaning


class Example(NamedTuple):
    id: str
    text: Text  # as the victim is given it, with any markers
    label: Answer
    spans: Spans = ()  # protected, in the attacked text without its markers. Marked ones come first
