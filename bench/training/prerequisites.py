"""What defenders ask of the attacks: their synonyms, and adversarial training texts."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from textsiege.attackers.base import Target
from textsiege.bench.config.schema import attack_settings
from textsiege.bench.data.dataset import Dataset, is_attackable
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import content_key
from textsiege.core.examples import Example
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.needs import AdversarialTexts, SynonymTable
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.reports.stats.metrics import MAX_ERROR_SHARE

ATTACKED_TOGETHER = 64


def to_attack(wanted: AdversarialTexts, dataset: Dataset) -> list[Example]:
    """The training split is already shuffled. A text that is also held out is left alone."""
    held_out = {example.text for example in (*dataset.validation, *dataset.test)}
    usable = (
        example
        for example in dataset.train
        if is_attackable(example, dataset.attack_field) and example.text not in held_out
    )
    return list(islice(usable, round(wanted.share * len(dataset.train))))


def adversarial_texts(
    wanted: AdversarialTexts,
    victim: Victim,
    seed: int,
    inputs: Inputs,
    progress: Callable[[int, int], None],
    snapshots: Snapshots,
) -> tuple[list[tuple[Text, int]], dict[str, Any]]:
    """The successes under their true labels, in the examples' order, and a summary."""
    from textsiege.attackers.attack import attack_each

    examples, settings = to_attack(wanted, inputs.dataset), attack_settings(wanted, inputs.config)
    at = snapshots.latest() or {"done": 0, "found": [], "errors": []}
    while part := examples[at["done"] : at["done"] + ATTACKED_TOGETHER]:
        seeds = (int(content_key(seed, each.id), 16) % 2**32 for each in part)
        targets = [
            Target(each.text, each.label, own, inputs.dataset.attack_field)
            for each, own in zip(part, seeds, strict=True)
        ]
        searches = [(target, settings) for target in targets]
        found = []
        for each in attack_each(victim, searches, inputs.resources, timeout=inputs.config.timeout):
            found.append(each)
            progress(at["done"] + len(found), len(examples))
        for target, (_, verdict) in zip(targets, sorted(found), strict=True):
            if verdict.adversarial is not None:
                at["found"].append((target.with_attacked(verdict.adversarial), target.label))
            at["errors"] += filter(None, [verdict.error])
        if len(at["errors"]) > max(1, MAX_ERROR_SHARE * len(examples)):
            raise RuntimeError(
                f"over {MAX_ERROR_SHARE:.0%} of {wanted.attack}'s searches for training texts "
                f"ended in an error, such as {at['errors'][-1]}"
            )
        inputs.resources.forget()
        at["done"] += len(part)
        snapshots.save_if_due(lambda: at)
    counts = {"attacked": len(examples), "added": len(at["found"]), "errors": at["errors"]}
    return at["found"], counts


def synonym_table(
    wanted: SynonymTable, vocabulary: Iterable[str], inputs: Inputs
) -> dict[str, list[str]]:
    """A file's rows, or the attacks' candidates for the vocabulary and the training words."""
    if wanted.file is not None:
        rows = inputs.synonym_files[wanted.file].items()
        found = {word: [other.lower() for other in others] for word, others in rows}
    else:
        resources = inputs.resources
        words = set(resources.own_neighbours or [*vocabulary, *_words(inputs.dataset.train)])
        words -= resources.stopwords("textfooler")  # which no attack swaps
        found = {word: resources.neighbours(word, wanted.count) for word in sorted(words)}
    return {word: others[: wanted.count] for word, others in found.items() if others}


def _words(examples: Iterable[Example]) -> set[str]:
    texts = (each.text if isinstance(each.text, str) else " ".join(each.text) for each in examples)
    return {word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower())}
