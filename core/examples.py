"""A labelled text."""

from typing import NamedTuple

from .text import Text


class Example(NamedTuple):
    id: str
    text: Text
    label: int
