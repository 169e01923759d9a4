"""The table that every format is read as, and how its columns are found by name."""

import ast
import json
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from textsiege.core.errors import UsageError, choices
from textsiege.core.text import Text

Warn = Callable[[str], None]
# A line number, a row number where there are no lines, or the path of a text's file in its folder.
Position = int | str
Cells = dict[str, Any]  # by column name
Rows = Iterator[tuple[Position, Cells]]

HEAD_ROWS = 1_000  # enough to tell what each column holds
MAX_CHARACTERS = 1_000_000  # of one text
LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON allows these, and tokenizers do not

LABELS = ("label", "labels", "class", "target", "category", "sentiment")
TEXTS = ("text", "sentence", "content", "review", "comment", "tweet")
PAIRS = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
UNNAMED = "Unnamed: "  # pandas calls a column with no name so, followed by its index


@dataclass(frozen=True)
class Table:
    origin: str  # names the file or split in messages
    rows: Rows  # read lazily, and only once
    class_names: dict[str, list[str]] = field(default_factory=dict)  # declared, by column
    is_delimited: bool = False  # so a separator or a quote in a text may have shifted fields
    commit: str | None = None  # of a data set on the hub
    keys: tuple[str, ...] = ()  # the keys of [data] that its format uses, such as "sheet"


class Row(NamedTuple):
    """A text and its label, as a task has read them from a table."""

    origin: str
    position: Position
    text: Text
    label: Any
    cells: Cells | None = None  # of the extra columns that were asked for

    @property
    def place(self) -> str:
        return place_of(self.origin, self.position)


def place_of(origin: str, position: Position) -> str:
    return f"{origin}/{position}" if isinstance(position, str) else f"{origin}, row {position}"


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def parse_list(cell: str) -> list[Any] | None:
    """The list that a cell holds in Python's or JSON's syntax, if it holds one."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if cell.startswith("[") and isinstance(parsed := ast.literal_eval(cell), list):
            return parsed
    return None


def plain_name(name: str) -> str:
    return re.sub(r"[\s_:-]", "", name.lower())


USUAL_NAMES = frozenset(map(plain_name, chain(LABELS, TEXTS, *PAIRS)))


def find_columns(columns: Sequence[str], *names: str) -> list[str]:
    """The columns with these lower-case names in any case, or failing that, in any spacing."""
    return [column for column in columns if column.strip().lower() in names] or [
        column for column in columns if plain_name(column) in map(plain_name, names)
    ]


def select_columns(columns: Sequence[str], wanted: str) -> list[str]:
    """The columns that a key such as data.text means: by name, or else by number from 1."""
    numbered = [name for number, name in enumerate(columns, 1) if str(number) == wanted]
    return [wanted] if wanted in columns else find_columns(columns, wanted.lower()) or numbered


def require_column(columns: Sequence[str], name: str, origin: str) -> str:
    found = [name] if name in columns else find_columns(columns, name.lower())
    if len(found) != 1:
        message = f'{origin} has no column "{name}". {choices(name, columns)}'
        raise UsageError(message, code="no-such-column")
    return found[0]


def pick_cells(cells: Cells, names: Sequence[str], place: str) -> Cells:
    return {name: cells[require_column(list(cells), name, place)] for name in names}


def set_option(key: str, value: Any) -> str:
    """The option that sets a key of [data], ready to paste into a shell."""
    return "--set " + shlex.quote(f"data.{key}={json.dumps(value, ensure_ascii=False)}")
