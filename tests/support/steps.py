"""One training step in float64 with dropout off, where the methods' identities are exact."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import torch

from support.reviews import SYNONYMS
from textsiege.defenders.base import LabelledTexts, TrainingPlan
from textsiege.defenders.composition import parts_of
from textsiege.defenders.methods.synonyms import SynonymDefender, Synonyms
from textsiege.defenders.step import Step
from textsiege.victims.seeding import seed_all
from textsiege.victims.transformer.loading import from_backbone

TEXTS = ["the film is good.", "the story seems dull and the cast is awful, as my brother told me."]
PAIRS = [("the film is good.", "the plot is clever"), ("the story seems dull", "bad")]


@cache
def _loaded(backbone):
    torch.manual_seed(0)
    return from_backbone(backbone, ("no", "yes"), 64).double().eval()


def new_classifier(backbone):
    original = _loaded(backbone)
    torch.manual_seed(0)
    return deepcopy(original, {id(original.tokenizer): original.tokenizer})


def new_step(classifier, texts=TEXTS, labels=(1, 0), extra_padding=0, **options):
    rows = classifier.read(texts)
    longest = max(rows, key=lambda row: len(row.ids))
    filler = longest._replace(
        ids=longest.ids + [5] * extra_padding, segments=longest.segments + [0] * extra_padding
    )
    batch = classifier.batch([*rows, filler._replace(spelled=())])
    batch = type(batch)(batch.ids[:-1], batch.segments[:-1], batch.mask[:-1], batch.spelled)
    batch = replace(batch, word_counts=classifier.batch(rows).word_counts)
    return Step(classifier, batch, torch.tensor(labels), texts=texts, **options)


def take_gradient(classifier):
    found = [each.grad.flatten() for each in classifier.parameters() if each.grad is not None]
    classifier.zero_grad()
    return torch.cat(found)


def gradient(defender, step):
    torch.manual_seed(1)
    defender.train_step(step)
    return take_gradient(step.classifier)


def deltas(defender, step):
    """The perturbation at each forward pass of one training step."""
    seen = []
    hook = step.classifier.register_forward_pre_hook(lambda _, args: seen.append(args[1]))
    torch.manual_seed(1)
    defender.train_step(step)
    hook.remove()
    return [None if delta is None else delta.detach() for delta in seen]


def prepared(defender, classifier):
    """The classifier and the objective that the loop would give it, with nothing read from disk."""
    plan = TrainingPlan(LabelledTexts([], []), 1)
    for part in parts_of(defender):
        if isinstance(part, SynonymDefender):
            table = {word: others[: part.max_synonyms] for word, others in SYNONYMS.items()}
            classifier.synonyms = Synonyms(table, classifier.tokenizer)
        elif part.needs() is None:
            if part.builds:
                classifier.attach(part.build(classifier.model), part.module_predicts)
            classifier, plan = part.prepare(classifier, None), part.amend_plan(plan, None)
    return classifier, plan.objective


def model_gradient(defender, classifier, texts=TEXTS, labels=(1, 0), **options):
    """Of the transformers model alone."""
    classifier, objective = prepared(defender, classifier)
    seed_all(2)
    defender.train_step(new_step(classifier, texts, labels, objective=objective, **options))
    return take_gradient(classifier.model)
