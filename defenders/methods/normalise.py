"""The cheap defence: undo what disguises it can, before the model reads a text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textsiege.defenders.base import Defender

if TYPE_CHECKING:
    import numpy as np

    from textsiege.core.text import Text


@dataclass(frozen=True)
class Normalise(Defender):
    """Undo look-alike letters, invisible characters, accents, leet, spacing and odd case."""

    def predict(self, texts: list[Text], model: Callable[[Sequence[Text]], np.ndarray]) -> Any:
        from textsiege.defenders.model.plain_text import plain

        return model(
            [
                plain(text) if isinstance(text, str) else (plain(text[0]), plain(text[1]))
                for text in texts
            ]
        )
