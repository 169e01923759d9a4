"""A server as a victim."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from textsiege.core.text import Text
from textsiege.defenders.victims.answers import giving_tables
from textsiege.defenders.victims.function import FunctionVictim

from .client import Client
from .connection import Refused
from .formats import Format


class ServedVictim(FunctionVictim):
    """`labels` has the names that the server may use for each of the `classes`."""

    def __init__(
        self,
        client: Client,
        format: Format,
        classes: Sequence[str],
        labels: list[list[str]],
        positive: int | None,
        probes: Sequence[Text],
    ) -> None:
        def scores(texts: list[Text]) -> list[Any]:
            return [format.scores(answer, labels, positive) for answer in client.answers(texts)]

        self._client = client
        with suppress(Refused):
            client.answers(probes)  # together, since they are then tried one by one
        flagged = None if positive is None else classes[positive]
        super().__init__(giving_tables(scores, classes, flagged), probes, len(classes))

    def expect(self, texts: Sequence[Text]) -> None:
        self._client.expect(texts)

    def _in_batches(self, texts: Sequence[Text]) -> np.ndarray:
        self.expect(texts)
        return super()._in_batches(texts)
