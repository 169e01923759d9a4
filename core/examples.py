"""A text with its right answer."""

from typing import Any, NamedTuple

from .text import Text

Answer = Any  # any JSON value but null; its task gives it a meaning


class Example(NamedTuple):
    """Content keys hash an example as a tuple, so they must leave out a new field that is empty."""

    id: str
    text: Text
    label: Answer
