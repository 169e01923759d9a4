"""A text with its right answer."""

from typing import Any, NamedTuple

from .text import Text

Answer = Any  # any JSON value but null; its task gives it a meaning


class Example(NamedTuple):
    """Content keys hash it as a tuple, so a new field must stay out of them while it is empty."""

    id: str
    text: Text
    label: Answer
