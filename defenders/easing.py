"""A perturbation that grows only as fast as the model learns to withstand it.

At full size from the start, it makes any use of the text cost more loss than ignoring the text.
A model that is still weak then settles on one answer for everything.
"""

TARGET = 0.95  # of the loss of the best constant answer
GAIN = 0.2


def next_strength(strength: float, loss: float, constant_loss: float) -> float:
    """The share of the perturbation for the next batch, given the loss under this batch's."""
    if constant_loss <= 0:  # one class, so there is nothing to collapse from
        return 1.0
    return min(1.0, max(0.0, strength + GAIN * (TARGET - loss / constant_loss)))
