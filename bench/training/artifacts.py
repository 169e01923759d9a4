"""Build what some defences need besides a model: a mimic, synonyms, or adversarial texts."""

import json
import random
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from huggingface_hub import cached_assets_path

from textsiege.attackers.base import Target
from textsiege.attackers.method import AttackMethod, constraint_for, used_resources
from textsiege.attackers.registry import ATTACKS, settings_table
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.training.builder import (
    ArtifactBuilder,
    BuildContext,
    Exposure,
    Summary,
    TimeSearches,
    identity,
    time_updates,
)
from textsiege.bench.training.models import dry_run_examples
from textsiege.core.examples import Example
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import REVISIONS
from textsiege.core.spelling import dictionary_key
from textsiege.core.text import field_of, fields_of
from textsiege.defenders.methods.ada import TEXTS_FILE, AdversarialTexts
from textsiege.defenders.methods.edit_training import EDITS_FILE, WORD, AllowedEdits
from textsiege.defenders.methods.love import MimicTraining
from textsiege.defenders.methods.love_mimics import (
    CLEAN_MIMICS,
    MIMIC_FILE,
    AttentionMimic,
    NgramMimic,
)
from textsiege.defenders.methods.love_training import train_mimic
from textsiege.defenders.methods.synonyms import SYNONYMS_FILE, SynonymTable
from textsiege.reports.run_data import MAX_ERROR_SHARE
from textsiege.tasks.data.dataset import Dataset, hash_examples, sort_examples
from textsiege.tasks.data.word_lists import load_neighbours
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.loading import read_config, read_tokenizer
from textsiege.victims.transformer.tokens import whole_words

COMPARED_WORDS = 300
ATTACK_CANDIDATES = 50
MIN_SHARED = 0.25  # of a file's pairs, for it to count as the attacks' table
ATTACKED_TOGETHER = 64
PADDING_WORDS = 20  # of each negative that pads a training text

SynonymLists = dict[str, list[str]]


class MimicBuilder(ArtifactBuilder[MimicTraining]):
    """A mimic is also cached beside the hub's models, for every run on its backbone."""

    noun = "mimic"

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return self.key_on(inputs.backbone_key, _keeps_case(inputs))

    def key_on(self, backbone: str, keeps_case: bool = False) -> str:
        parts = [*["cased"] * keeps_case, *self._dictionary]
        return stable_hash(identity(self.artifact, backbone), *parts)

    def further_inputs(self, inputs: Inputs) -> Any:
        return self._dictionary

    @property
    def _dictionary(self) -> list[str]:
        return [dictionary_key()] if self.artifact.only_typos else []

    @property
    def train(self) -> Callable[..., Mimic]:
        """It takes a tokenizer, its table, a function for the progress, and any snapshots."""
        return partial(
            train_mimic,
            self.artifact.kind,
            self.artifact.epochs,
            only_typos=self.artifact.only_typos,
        )

    def build(self, context: BuildContext) -> Summary:
        backbone = context.inputs.untrained()
        table = backbone.table.to(context.inputs.device)
        cased = _keeps_case(context.inputs)
        mimic = self.train(backbone.tokenizer, table, context.progress, context.snapshots, cased)
        mimic.save(context.folder / MIMIC_FILE)
        return {}

    def cached(self, key: str) -> Path | None:
        with suppress(OSError):  # the cache only saves time, so a read-only home stops nothing
            if (_cache_folder(key) / MIMIC_FILE).exists():
                return _cache_folder(key)
        return None

    def cache(self, key: str, folder: Path) -> None:
        with suppress(OSError), FileLock(_cache_folder(key).with_suffix(".lock")):
            if not _cache_folder(key).exists():
                with atomic_write(_cache_folder(key)) as copy:
                    shutil.copytree(folder, copy)

    def exposure(self, inputs: Inputs) -> Exposure:
        # The others learn the four kinds of typo that the attack makes.
        return Exposure(typos=self.artifact.kind not in CLEAN_MIMICS)

    def write_placeholder(self, folder: Path, inputs: Inputs) -> None:
        backbone = inputs.untrained()
        kind = AttentionMimic if self.artifact.kind == "love" else NgramMimic
        mimic = kind(len(backbone.tokenizer) + 1, backbone.table.shape[1])
        mimic.only_typos = self.artifact.only_typos
        mimic.save(folder / MIMIC_FILE)

    def estimate_seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        backbone = inputs.untrained().to(inputs.device)
        per_update, updates = time_updates(partial(self.train, backbone.tokenizer, backbone.table))
        return per_update * updates


def _keeps_case(inputs: Inputs) -> bool:
    """Capitals matter to a tagger, if its backbone is cased."""
    if not inputs.dataset.task.models.head()[0].emits_tags or inputs.backbone is None:
        return False
    tokenizer = read_tokenizer(inputs.backbone.folder, read_config(inputs.backbone.folder))
    return tokenizer.tokenize("A") != tokenizer.tokenize("a")


def _cache_folder(key: str) -> Path:
    return cached_assets_path("textsiege", subfolder="mimics") / key


class SynonymTableBuilder(ArtifactBuilder[SynonymTable]):
    noun = "synonyms"
    verb = "List"
    runs_here = True

    def read_files(
        self, config: Config, backbone: str, warn: Callable[[str], None]
    ) -> SynonymLists | None:
        return load_neighbours(self.artifact.file, warn) if self.artifact.file else None

    def further_inputs(self, inputs: Inputs) -> Any:
        if self.artifact.file:
            return inputs.artifact_files[self.artifact]
        lists = [inputs.resource_keys.get(role) for role in ("neighbours", "stopwords", "lexicons")]
        train = inputs.dataset.keys["train"]
        return REVISIONS["attacks"], inputs.config.resources.set, lists, train

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return stable_hash(
            identity(self.artifact, inputs.backbone_key), self.further_inputs(inputs)
        )

    def build(self, context: BuildContext) -> Summary:
        inputs = context.inputs
        words = [*whole_words(inputs.untrained().tokenizer), *_words(inputs.dataset.train)]
        self._write(context.folder, words, inputs)
        return {}

    def exposure(self, inputs: Inputs) -> Exposure:
        if not self.artifact.file:
            return Exposure("uses the attacks' own synonym table", synonyms=True)
        share = self._share_among_candidates(inputs)
        note = f"about {share:.0%} of its synonyms are also the attacks' candidates"
        return Exposure(note, synonyms=share >= MIN_SHARED)

    def write_placeholder(self, folder: Path, inputs: Inputs) -> None:
        self._write(folder, _words(dry_run_examples(inputs)), inputs)

    def _write(self, folder: Path, words: Iterable[str], inputs: Inputs) -> None:
        (folder / SYNONYMS_FILE).write_text(json.dumps(self.table(words, inputs)), "utf-8")

    def table(self, words: Iterable[str], inputs: Inputs) -> SynonymLists:
        """The rows of the user's file, or else the neighbours of `words`."""
        count = self.artifact.count
        resources = inputs.resources
        if self.artifact.file:
            rows = inputs.artifact_files[self.artifact].items()
            table = {word: [other.lower() for other in others] for word, others in rows}
        else:
            swapped = set(resources.own_neighbours or words) - resources.stopwords("textfooler")
            table = {word: resources.neighbours(word, count) for word in sorted(swapped)}
        return {word: others[:count] for word, others in table.items() if others}

    def _share_among_candidates(self, inputs: Inputs) -> float:
        rows = sorted(row for row in inputs.artifact_files[self.artifact].items() if row[1])
        shared = []
        for word, others in random.Random(0).sample(rows, min(len(rows), COMPARED_WORDS)):
            candidates = inputs.resources.neighbours(word, ATTACK_CANDIDATES)
            shared += [other.lower() in candidates for other in others[: self.artifact.count]]
        return sum(shared) / max(1, len(shared))


class EditTableBuilder(SynonymTableBuilder):
    noun = "allowed edits"

    def further_inputs(self, inputs: Inputs) -> Any:
        dataset = inputs.dataset
        limits = (
            dataset.attack_field,
            dataset.task.answers.positive_class,
            inputs.resource_keys["stopwords"],
        )
        return super().further_inputs(inputs), limits, hash_examples(sort_examples(dataset.train))

    def exposure(self, inputs: Inputs) -> Exposure:
        is_detector = inputs.dataset.task.answers.positive_class is not None
        kinds = frozenset({"characters", *["padding"] * is_detector})
        return super().exposure(inputs)._replace(edit_kinds=kinds)

    def build(self, context: BuildContext) -> Summary:
        self._write(context.folder, _words(context.inputs.dataset.train), context.inputs)
        return {}

    def _write(self, folder: Path, words: Iterable[str], inputs: Inputs) -> None:
        dataset, task = inputs.dataset, inputs.dataset.task
        allowed = AllowedEdits(
            self.table(words, inputs),
            set(inputs.resources.stopwords("general")),
            dataset.attack_field,
            protected={},
            names={},
            harmless=[],
        )
        for target in inputs.targets(dataset.train):
            text = field_of(target.text, target.field)
            spans = " ".join(target.attacked[slice(*span)] for span in target.spans)
            if kept := set(WORD.findall(spans)):
                allowed.protected[text] = kept
            if names := set(WORD.findall(" ".join(task.attacks.names_in(target)))):
                allowed.names[text] = names
            if task.answers.positive_class not in (None, target.label):
                allowed.harmless.append(" ".join(target.attacked.split()[:PADDING_WORDS]))
        (folder / EDITS_FILE).write_bytes(msgspec.json.encode(allowed, order="deterministic"))


def _words(examples: Iterable[Example]) -> set[str]:
    texts = (text for example in examples for text in fields_of(example.text))
    return {word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower())}


class AdversarialTextsBuilder(ArtifactBuilder[AdversarialTexts]):
    noun = "adversarial training texts"
    verb = "Find"

    def attack(self, config: Config) -> AttackMethod:
        return config.attack_settings(ATTACKS[self.artifact.attack.lower()]())

    def further_inputs(self, inputs: Inputs) -> Any:
        settings = self.attack(inputs.config)
        roles = used_resources(settings, inputs.resource_keys)
        keys = [inputs.resource_keys[role] for role in roles]
        attack = REVISIONS["attacks"], settings_table(settings), inputs.config.resources.set, keys
        rows = hash_examples(examples_to_attack(self.artifact, inputs.dataset))
        return attack, inputs.dataset.attack_field, rows

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return stable_hash(self.further_inputs(inputs), needed)

    def build(self, context: BuildContext) -> Summary:
        """Attack the baseline, and store the successes under their true labels, in order."""
        from textsiege.attackers.attack import attack_each

        inputs = context.inputs
        victim = context.load_needed_model().to(inputs.device)
        attack, timeout = self.attack(inputs.config), inputs.config.timeout
        examples = examples_to_attack(self.artifact, inputs.dataset)
        state = context.snapshots.latest() or {"done": 0, "found": [], "errors": []}
        while part := examples[state["done"] : state["done"] + ATTACKED_TOGETHER]:
            searches = [(_target(example, context), attack) for example in part]
            records = {}
            for index, record in attack_each(victim, searches, inputs.resources, timeout=timeout):
                records[index] = record
                context.progress(state["done"] + len(records), len(examples))
            for index, (target, _) in enumerate(searches):
                if (text := records[index].adversarial) is not None:
                    text_for_victim = constraint_for(target, attack).for_victim(text)
                    state["found"].append((text_for_victim, target.label))
                if error := records[index].error:
                    state["errors"].append(error)
            if len(state["errors"]) > max(1, MAX_ERROR_SHARE * len(examples)):
                raise RuntimeError(
                    f"over {MAX_ERROR_SHARE:.0%} of {self.artifact.attack}'s searches for training "
                    f"texts ended in an error, such as {state['errors'][-1]}"
                )
            inputs.resources.forget()
            state["done"] += len(part)
            context.snapshots.save_if_due(lambda: state)
        (context.folder / TEXTS_FILE).write_text(json.dumps(state["found"]), "utf-8")
        return {"attacked": len(examples), "added": len(state["found"]), "errors": state["errors"]}

    def exposure(self, inputs: Inputs) -> Exposure:
        note = f"trained on texts that {self.artifact.attack} made against the baseline"
        return Exposure(note, attack=self.attack(inputs.config))

    def write_placeholder(self, folder: Path, inputs: Inputs) -> None:
        (folder / TEXTS_FILE).write_text("[]", "utf-8")

    def estimate_seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        examples = examples_to_attack(self.artifact, inputs.dataset)
        return time_searches(self.attack(inputs.config), examples)


def _target(example: Example, context: BuildContext) -> Target:
    seed = int(stable_hash(context.seed, example.id), 16) % 2**32
    dataset = context.inputs.dataset
    return Target.of(example, seed, dataset.attack_field, dataset.task.in_training)


def examples_to_attack(artifact: AdversarialTexts, dataset: Dataset) -> list[Example]:
    """The first share of the shuffled training split, without texts that are also held out."""
    held_out = {example.text for example in (*dataset.validation, *dataset.test)}
    targets = list(filter(dataset.task.data.is_target, dataset.train))
    data, field = dataset.task.in_training.data, dataset.attack_field
    sampled = (each for each in targets if data.is_sampled(each, field))
    usable = (each for each in sampled if each.text not in held_out)
    return list(islice(usable, round(artifact.share * len(targets))))
