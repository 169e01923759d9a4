"""What an attack may ask of the model under test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from textsiege.core.text import Text
from textsiege.core.truncation import TruncationWindow

if TYPE_CHECKING:
    import numpy as np


class Draw(NamedTuple):
    """One question to a random victim."""

    text: Text
    seed: int
    deployed: bool  # answer by the deployed rule, and not with the mean that a search follows


class Victim:
    """A subclass writes `logits`, and overrides the rest where it can do more."""

    is_random = False  # then it also writes `drawn`
    search_draws = 1  # how many draws a search averages over, if the victim is random
    deployed_draws = 1
    nondeterministic: Literal["random", "batch"] | None = None  # what its scores change with
    gives_scores = True  # False if its logits show no more than its labels
    passes: int | None = None  # how many texts its network has been given, if that is known
    probes: Sequence[Text] = ()  # texts that it is known to score without an error

    @property
    def read_words(self) -> int | None:
        """The most words of a text that it reads, if that is known."""
        return None

    @property
    def truncation(self) -> TruncationWindow | None:
        """Where it is sure to stop reading. A search asks it about nothing beyond that."""
        return None

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        """The scores of each text: a row of logits, or an object that its task reads.

        `seen` is a cache that the victim may fill, kept over calls.
        """
        raise NotImplementedError

    def expect(self, texts: Sequence[Text]) -> None:
        """These texts will soon be asked about. A victim that works elsewhere can start on them."""

    def drawn(self, draws: Sequence[Draw]) -> np.ndarray:
        """The logits of each draw."""
        raise NotImplementedError

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        """The rise in margin from `text` to each of the others, to first order."""
        raise NotImplementedError("this victim has no gradients")
