"""Whether a training did what the gradient methods aim at: a lower loss under a perturbation."""

from collections import defaultdict

import torch

from textsiege.defenders.base import Labelled
from textsiege.defenders.methods.pgd import PGD
from textsiege.defenders.step import Step
from textsiege.victims.transformer.classifier import Classifier

EXAMPLES = 256
ASCENT = PGD(steps=5, alpha=0.03, sigma=0)  # one yardstick for every defender


def validation_losses(
    classifier: Classifier, validation: Labelled, scale: float, batch_size: int
) -> dict[str, float]:
    """The mean cross-entropy of the first examples, as they are and after the ascent."""
    rows = classifier.eval().read(validation.texts[:EXAMPLES])
    labels = validation.labels[:EXAMPLES]
    totals = defaultdict[str, float](float)
    for start in range(0, len(rows), batch_size):
        part = slice(start, start + batch_size)
        batch = classifier.batch(rows[part])
        step = Step(classifier, batch, classifier.targets(labels[part], batch), scale)
        for name, delta in (("validation_loss", None), ("perturbed_loss", ASCENT.climb(step))):
            with torch.no_grad():
                totals[name] += float(step.loss(delta)) * len(labels[part]) / len(rows)
    return dict(totals)
