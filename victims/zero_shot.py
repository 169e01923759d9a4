"""An entailment model as a classifier, as in transformers' zero-shot pipeline."""

from collections.abc import Sequence

import numpy as np

from textsiege.core.errors import ModelError
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.victims.transformer.batching import ScoreCache
from textsiege.victims.transformer.classifier import Classifier


class ZeroShotVictim(Victim):
    """A class's logit is that of the text entailing its hypothesis."""

    def __init__(self, classifier: Classifier, hypotheses: Sequence[str]) -> None:
        entailments = [name.lower().startswith("entail") for name in classifier.classes]
        if not any(entailments):
            raise ModelError('none of its classes is "entailment". Name a model trained on NLI.')
        self.passes: int = 0
        self._classifier = classifier
        self._hypotheses = hypotheses
        self._entailment = entailments.index(True)

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        pairs = [(str(text), hypothesis) for text in texts for hypothesis in self._hypotheses]
        self.passes += len(pairs)
        return self._classifier.logits(pairs, seen)[:, self._entailment].reshape(len(texts), -1)
