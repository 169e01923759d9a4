"""A further test set's messages, its groups, and its breakdown by a column."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import is_blank
from textsiege.bench.data.label_forms import label_text
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash

MAX_PARTS = 100  # of one column

Cells = Mapping[str, Any]


class Parts(NamedTuple):
    sets: dict[str, list[Example]]  # the whole, and then each part as a set of its own
    groups: dict[str, tuple[int, ...]]  # the whole's sizes of groups, in order of id


@contextmanager
def about_test_set(
    data: DataConfig, number: int, warn: Callable[[str], None]
) -> Iterator[Callable[[str], None]]:
    """Gives errors, and the warnings of what it yields, this set's name and keys."""

    def reworded(message: object) -> str:
        keyed = re.sub(r"(?<![\w/\\.-])data\.(?=\w)", f"test_sets.{number}.", str(message))
        return f'the test set "{data.name}": {keyed}'

    try:
        yield lambda message: warn(reworded(message))
    except UsageError as error:
        raise UsageError(reworded(error)) from error


def further_columns(data: DataConfig) -> list[str]:
    return [each for each in (data.group, data.by) if each]


def parts_of_set(data: DataConfig, examples: list[Example], cells: Sequence[Cells | None]) -> Parts:
    name = str(data.name)
    by_value = defaultdict[str, list[Example]](list)
    for value, example in zip(_values(cells, data.by), examples, strict=True) if data.by else ():
        by_value[f"{name}: {value or 'empty'}"].append(example)
    if len(by_value) > MAX_PARTS:
        raise UsageError(f'"{data.by}" has {len(by_value):,} values, and the limit is {MAX_PARTS}.')
    groups = {}
    if data.group:
        values = _values(cells, data.group)  # a row with none stands alone
        keys = [stable_hash(value or each.id) for value, each in zip(values, examples, strict=True)]
        examples = [in_group(key, each) for key, each in zip(keys, examples, strict=True)]
        groups[name] = tuple(size for _, size in sorted(Counter(keys).items()))
    return Parts({name: examples} | dict(sorted(by_value.items())), groups)


def in_group(key: str, example: Example) -> Example:
    """A group's examples lie together in order of id, which is all that a result file keeps."""
    return example._replace(id=f"{key}-{example.id}")


def _values(cells: Sequence[Cells | None], column: str) -> list[str]:
    found = ((row or {}).get(column) for row in cells)
    return ["" if is_blank(value) else label_text(value) for value in found]
