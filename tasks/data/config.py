"""The keys of `[data]` and of each `[[test_sets]]` table."""

import re
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Offsets = Literal["characters", "words", "words-inclusive"]
NOISE_BOUNDS = {"min": 0, "below": 1}
NOT_OF_A_TEST_SET = (
    "train",
    "validation",
    "attack_field",
    "max_train",
    "max_test",
    "sample",
    "split",
    "language",
    "label_noise",
    "noise_seed",
)
ONLY_OF_A_TEST_SET = ("group", "by")


@dataclass(frozen=True)
class DataConfig:
    name: str | None = None
    source: str | None = None
    subset: str | None = None
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    text: str | None = None
    text_pair: str | None = None
    label: str | None = None
    attack_field: Literal["text", "text_pair"] | None = None
    labels: list[Any] | None = None
    ignore_labels: list[Any] | None = None
    label_threshold: float | None = None
    separator: str | None = None
    quote: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    sheet: str | None = None
    max_train: int | None = field(default=None, metadata={"min": 1})
    max_test: int | None = field(default=None, metadata={"min": 1})
    sample: int = field(default=1000, metadata={"min": 1})
    split: Literal["test", "validation"] | None = None  # which is scored and attacked
    label_noise: float | None = field(default=None, metadata=NOISE_BOUNDS)
    noise_seed: int = 0
    group: str | None = None  # rows that share it stand together
    by: str | None = None  # a column to break the accuracy down by
    offsets: Offsets | None = None  # of [start, end, type]
    language: str | None = None  # an ISO 639-1 code. Unset, it is English

    def __post_init__(self) -> None:
        if self.language is not None:
            code = re.fullmatch(r"([a-z]{2})(?:[-_]\w+)?", self.language.strip().lower())
            if code is None:
                raise ValueError('language must be an ISO 639-1 code, such as "de"')
            object.__setattr__(self, "language", code[1])

    @property
    def is_english(self) -> bool:
        return self.language in (None, "en")


TEST_SET_KEYS = [key.name for key in fields(DataConfig) if key.name not in NOT_OF_A_TEST_SET]
