"""A model as the place to load it from, which is all that a worker is sent."""

from pathlib import Path
from typing import NamedTuple

from textsiege.defenders import folders
from textsiege.defenders.classifier import Classifier

from .hub import stamp_of


class StoredModel(NamedTuple):
    folder: Path
    max_length: int | None = None
    columns: list[int] | None = None
    stamp: tuple[tuple[int, int], ...] = ()  # of a folder that others may write to

    def load(self, device: str) -> Classifier:
        classifier = folders.load(self.folder, self.max_length)
        if self.stamp and stamp_of(self.folder) != self.stamp:
            raise folders.ModelError("its files changed during the run. Run again")
        classifier.columns = self.columns
        return classifier.to(device)

    @property
    def weight_bytes(self) -> int:
        places = (self.folder, self.folder / folders.INNER_MODEL)
        return sum(file.stat().st_size for each in places for file in each.glob("*.safetensors"))
