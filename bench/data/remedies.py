"""The options that messages about data give as remedies, ready to paste into a shell."""

import json
import shlex
from collections.abc import Iterable
from typing import Any

from textsiege.bench.config.written_numbers import number_in
from textsiege.bench.data.label_forms import WHOLE_NUMBER

ORDER_REMEDY = (
    """List the data's labels in the model's order, as in --set 'data.labels=["a", "b"]'."""
)


def option(key: str, value: Any) -> str:
    setting = f"data.{key}={json.dumps(value, ensure_ascii=False)}"
    return f"--set {shlex.quote(setting)}"


def labels_option(key: str, labels: Iterable[str]) -> str:
    return option(key, [int(label) if _is_plain_number(label) else label for label in labels])


def threshold_option(labels: Iterable[str]) -> str:
    """Shares are cut at a half, and any other scale in its middle."""
    numbers = [number for number in map(number_in, labels) if number is not None] or [0]
    are_shares = min(numbers) >= 0 and max(numbers) <= 1
    return option("label_threshold", 0.5 if are_shares else (min(numbers) + max(numbers)) / 2)


def _is_plain_number(label: str) -> bool:
    return bool(WHOLE_NUMBER.fullmatch(label)) and str(int(label)) == label
