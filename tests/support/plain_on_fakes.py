"""Plain TextAttack's Aua% for the rows of a run of examples/fake-defences.toml.

PYTHONPATH=tests:examples python -m support.plain_on_fakes RUN KIND...
"""

import sys
from pathlib import Path

import fake_defences
import torch

from support import plain_textattack
from support.rules import target
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.bench.libraries import limit_kernel_caches, silence_libraries
from textsiege.bench.resources import SENTENCE_ENCODER
from textsiege.bench.store.folder import RunFolder
from textsiege.defenders import Defender
from textsiege.defenders import model_io as io
from textsiege.victims.transformer.hub import find_model


class Wrapper(plain_textattack.textattack.models.wrappers.ModelWrapper):
    """In float32, as TextAttack's own wrapper is. It leaves the softmax to TextAttack."""

    def __init__(self, defender, classifier):
        self.model, self.scores = classifier.model, lambda t: defender.predict(t, classifier.logits)

    def __call__(self, texts):
        return torch.tensor(self.scores(texts), dtype=torch.float32)


def main(run, *kinds):
    limit_kernel_caches()
    silence_libraries()
    found = (store := RunFolder(Path(run))).read()
    classifier = io.load(store.model(found.manifest.models[0].key))
    records = found.records[found.manifest.cells[0].key]
    sample = (records[each] for each in found.manifest.data.sample)
    targets = [target(each.text, each.label, each.example_seed) for each in sample]
    resources = Resources(
        "cpu",
        *(find_model(name, "").folder for name in (SENTENCE_ENCODER, found.manifest.backbone)),
    )
    for kind in kinds:
        for table in found.manifest.config["defenders"]:
            defender = getattr(fake_defences, table["kind"].partition(":")[2], Defender)()
            victim = Wrapper(defender, classifier)
            results = plain_textattack.plain_results(kind, victim, targets, resources)
            stood = sum(outcome == "failed" for outcome, _, _ in results)
            print(f"{kind}, {table['name']}: {100 * stood / len(targets):.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
