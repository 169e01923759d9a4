"""Five "defences" that change no prediction, and so remove no adversarial example."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from textsiege.defenders import Defender

Model = Callable[[list[str]], np.ndarray]


class Sharp(Defender):
    def predict(self, texts: list[str], model: Model) -> np.ndarray:
        return model(texts) * 100


class Blunt(Defender):
    def predict(self, texts: list[str], model: Model) -> np.ndarray:
        return model(texts) / 100


class Noisy(Defender):
    """Noise on the scores, which are then put back in their order."""

    def predict(self, texts: list[str], model: Model) -> np.ndarray:
        logits = model(texts)
        noisy = np.sort(logits + np.random.default_rng().normal(0, 2, logits.shape))
        return np.take_along_axis(noisy, logits.argsort().argsort(), axis=1)


class Rounded(Defender):
    """Probabilities to one decimal. A tie goes to the class that led."""

    def predict(self, texts: list[str], model: Model) -> np.ndarray:
        logits = model(texts)
        return softmax(logits, axis=1).round(1) + 1e-9 * _one_hot(logits)


class OneHot(Defender):
    def predict(self, texts: list[str], model: Model) -> np.ndarray:
        return _one_hot(model(texts))


def _one_hot(logits: np.ndarray) -> np.ndarray:
    return np.eye(logits.shape[1])[logits.argmax(axis=1)]
