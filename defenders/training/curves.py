"""What a training recorded, thinned to a size that a report can hold."""

import math
from dataclasses import dataclass, field

LOSS = "loss"
VALIDATION_ACCURACY = "validation accuracy"
STRENGTH = "perturbation strength"
MAX_POINTS = 500  # of one curve; a longer training's points are means over several updates
MAX_CURVES = 30


@dataclass
class Curves:
    total_updates: int
    updates_per_epoch: int
    # By name and then by point: the last update, the sum and the count. Snapshots hold it.
    sums: dict[str, dict[int, tuple[int, float, int]]] = field(default_factory=dict)

    def add(self, name: str, update: int, value: float) -> None:
        if not math.isfinite(value):
            return
        points = self.sums.setdefault(name, {})
        if len(self.sums) > MAX_CURVES:
            raise ValueError(
                f"step.record takes under {MAX_CURVES} names. Use the same at each step"
            )
        point = update * MAX_POINTS // self.total_updates
        _, total, count = points.get(point, (0, 0.0, 0))
        points[point] = update, total + value, count + 1

    def add_recorded(self, name: str, update: int, value: float) -> None:
        """As `add`, but never into one of the loop's own curves."""
        is_taken = name in (LOSS, VALIDATION_ACCURACY, STRENGTH)
        self.add(f"{name} (recorded)" if is_taken else name, update, value)

    def points(self) -> dict[str, list[tuple[int, int, float]]]:
        """Each curve as (update, epoch, value), counted from 0."""
        return {
            name: [
                (update, update // self.updates_per_epoch, float(f"{total / count:.7g}"))
                for update, total, count in points.values()
            ]
            for name, points in self.sums.items()
        }
