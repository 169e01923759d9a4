"""The texts on which an attack fools the baseline, for a defender to train on."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from textsiege.attackers.base import Target, Verdict
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.settings import Settings
from textsiege.attackers.stored_settings import settings_table, used_resources
from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS, rows_key
from textsiege.bench.training.maker import Exposure, Maker, Summary, TimeSearches, Workplace
from textsiege.bench.training.timing import SHARE_IF_FRAGILE
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.victim import Victim
from textsiege.defenders import model_io as io
from textsiege.defenders.needs import TEXTS_FILE, AdversarialTexts
from textsiege.reports.run_data import MAX_ERROR_SHARE

ATTACKED_TOGETHER = 64


class AdversarialTextsMaker(Maker[AdversarialTexts]):
    noun = "adversarial training texts"
    verb = "Find"

    def attack(self, config: Config) -> Settings:
        return config.attack_settings(ATTACKS[self.wanted.attack.lower()]())

    def further_inputs(self, inputs: Inputs) -> Any:
        settings = self.attack(inputs.config)
        keys = [
            inputs.resource_keys[role] for role in used_resources(settings, inputs.resource_keys)
        ]
        attack = REVISIONS["attacks"], settings_table(settings), inputs.config.resources.set, keys
        return attack, inputs.dataset.attack_field, rows_key(to_attack(self.wanted, inputs.dataset))

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return stable_hash(self.further_inputs(inputs), needed)

    def build(self, work: Workplace) -> Summary:
        """Attack the baseline, and store the successes under their true labels, in order."""
        from textsiege.attackers.scopes.fences import fence_for

        [baseline] = filter(None, work.needed)
        victim = io.load(baseline, head=work.inputs.head).to(work.inputs.device)
        examples = to_attack(self.wanted, work.inputs.dataset)
        state = work.snapshots.latest() or {"done": 0, "found": [], "errors": []}
        while part := examples[state["done"] : state["done"] + ATTACKED_TOGETHER]:
            targets = [_target(example, work) for example in part]
            verdicts: dict[int, Verdict] = {}
            for index, verdict in self._searches(victim, targets, work.inputs):
                verdicts[index] = verdict
                work.progress(state["done"] + len(verdicts), len(examples))
            for index, target in enumerate(targets):
                verdict = verdicts[index]
                if verdict.adversarial is not None:
                    fence = fence_for(target, self.attack(work.inputs.config))
                    state["found"].append((fence.for_victim(verdict.adversarial), target.label))
                if verdict.error:
                    state["errors"].append(verdict.error)
            if len(state["errors"]) > max(1, MAX_ERROR_SHARE * len(examples)):
                raise RuntimeError(
                    f"over {MAX_ERROR_SHARE:.0%} of {self.wanted.attack}'s searches for training "
                    f"texts ended in an error, such as {state['errors'][-1]}"
                )
            work.inputs.resources.forget()
            state["done"] += len(part)
            work.snapshots.save_if_due(lambda: state)
        (work.folder / TEXTS_FILE).write_text(json.dumps(state["found"]), "utf-8")
        return {"attacked": len(examples), "added": len(state["found"]), "errors": state["errors"]}

    def exposure(self, inputs: Inputs) -> Exposure:
        note = f"trained on texts that {self.wanted.attack} made against the baseline"
        return Exposure(note, attack=self.attack(inputs.config))

    def stand_in(self, folder: Path, inputs: Inputs) -> None:
        (folder / TEXTS_FILE).write_text("[]", "utf-8")

    def seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        examples = to_attack(self.wanted, inputs.dataset)
        return SHARE_IF_FRAGILE * time_searches(self.attack(inputs.config), examples)

    def _searches(
        self, victim: Victim, targets: list[Target], inputs: Inputs
    ) -> Iterator[tuple[int, Verdict]]:
        from textsiege.attackers.attack import attack_each

        settings = self.attack(inputs.config)
        searches = [(target, settings) for target in targets]
        return attack_each(victim, searches, inputs.resources, timeout=inputs.config.timeout)


def _target(example: Example, work: Workplace) -> Target:
    seed = int(stable_hash(work.seed, example.id), 16) % 2**32
    dataset = work.inputs.dataset
    return Target.of(example, seed, dataset.attack_field, dataset.task.in_training)


def to_attack(wanted: AdversarialTexts, dataset: Dataset) -> list[Example]:
    """The first share of the shuffled training split, without texts that are also held out."""
    held_out = {example.text for example in (*dataset.validation, *dataset.test)}
    targets = list(filter(dataset.task.is_target, dataset.train))  # of a detector, the positives
    usable = (
        example
        for example in targets
        if dataset.task.in_training.is_sampled(example, dataset.attack_field)
        and example.text not in held_out
    )
    return list(islice(usable, round(wanted.share * len(targets))))
