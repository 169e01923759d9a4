"""A server as a victim."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.victims.answers import ContractError
from textsiege.victims.score_reader import ScoreReader
from textsiege.victims.served.client import Client
from textsiege.victims.served.formats import Format


class ServedVictim(Victim):
    def __init__(self, client: Client, format: Format, reader: ScoreReader) -> None:
        self.client = client
        self.gives_scores = reader.gives_scores
        self._format = format
        self._reader = reader

    def read(self, reply: Any) -> np.ndarray:
        """A reply's logits. Raises ContractError if it is no answer."""
        reader = self._reader
        return np.array(reader.logits(self._format.plain(reply, reader.names, reader.positive)))

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        return np.stack(list(map(self.read, self.client.answers(texts))))

    def expect(self, texts: Sequence[Text]) -> None:
        self.client.expect(texts)

    def uncached(self, texts: Sequence[Text]) -> list[np.ndarray | None]:
        """Each text's logits now, or None where the server gives no answer."""
        return list(map(self.read_if_an_answer, self.client.uncached(texts)))

    def read_if_an_answer(self, reply: Any) -> np.ndarray | None:
        with suppress(ContractError):
            return None if reply is None else self.read(reply)
        return None
