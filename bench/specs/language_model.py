"""A local language model as the model under test: prompted, or asked for entailment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from textsiege.bench.config.entries import Entry
from textsiege.bench.migrate import recorded_key
from textsiege.bench.specs.base import Description, RunContext, StoredModelContext, VictimSpec
from textsiege.core.errors import UsageError, as_usage_error, listed_names
from textsiege.core.fingerprints import CONNECTION
from textsiege.core.hashing import stable_hash
from textsiege.core.task import Task
from textsiege.core.text import without_folders
from textsiege.core.victim import Victim
from textsiege.defenders import model_io
from textsiege.tasks.data.classes import is_named
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.prompted import PromptedVictim, load_prompted
from textsiege.victims.settings import Prompt, ZeroShot
from textsiege.victims.transformer.hub import ModelFiles, find_checkpoint, find_model
from textsiege.victims.zero_shot import ZeroShotVictim


@dataclass(frozen=True)
class LanguageModelSpec(VictimSpec):
    is_portable = False

    method: Prompt | ZeroShot
    files: ModelFiles
    words: list[str]  # for each class: its answer, or its hypothesis
    prompting: str = ""
    dtype: str = "float32"  # on a GPU, it has its own

    @classmethod
    def from_config(cls, entry: Entry[Any], context: RunContext) -> Self:
        method, dataset, setting = entry.method, context.dataset, f'defender "{entry.name}"'
        (check_prompt if isinstance(method, Prompt) else _check_zero_shot)(method, dataset, setting)
        spec = cls._find(method, dataset.task, setting)
        with as_usage_error(setting, spec.files.name):
            victim = spec.load(context.device)
            victim.logits(dataset.probes[:1])
            if isinstance(victim, PromptedVictim) and (
                doubt := victim.unlikely_answers(dataset.probes[:4])
            ):
                context.display.warn(f"{setting}: {doubt}")
        if isinstance(victim, PromptedVictim):
            dtype = str(victim.model.dtype).removeprefix("torch.")
            return replace(spec, prompting=f", {victim.prompting}", dtype=dtype)
        return spec

    @classmethod
    def from_run(cls, method: Prompt | ZeroShot, row: StoredModelContext) -> Self:
        spec = cls._find(method, row.task, row.setting, row.manifest.commits)
        if spec._key(recorded_key(spec.files, row.manifest)) != row.entry.files:
            raise row.changed(str(method.path))
        return spec

    @classmethod
    def _find(
        cls,
        method: Prompt | ZeroShot,
        task: Task,
        setting: str,
        commits: Mapping[str, str] | None = None,
    ) -> Self:
        assert method.path is not None
        if isinstance(method, Prompt):
            answers = list(map('" or "'.join, method.answers_by_class))
            return cls(method, find_model(method.path, setting, commits), answers)
        words = [method.template.replace("{label}", each) for each in method.labels or task.classes]
        return cls(method, find_checkpoint(method.path, setting, commits), words)

    def load(self, device: str) -> Victim:
        if isinstance(self.method, Prompt):
            return load_prompted(self.files.folder, self.method, device)
        classifier = model_io.load(self.files.folder, base=self.files.base_folder)
        return ZeroShotVictim(classifier.to(device), self.words)

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        settings = settings if self.dtype == "float32" else settings | {"dtype": self.dtype}
        return {
            "settings": {key: value for key, value in settings.items() if key not in CONNECTION},
            "model": without_folders(self.files.name),
            "files": self._key(self.files.key),
        }

    def describe(self, dataset: Dataset) -> Description:
        pairs = zip(dataset.task.classes, self.words, strict=True)
        reading = listed_names([f'{name} -> "{words}"' for name, words in pairs]) + self.prompting
        return Description(without_folders(self.files.name), "", reading, self.files.commits)

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.files.folder,)

    def _key(self, files: str) -> str:
        if isinstance(self.method, ZeroShot):
            return stable_hash("zero-shot", files, self.words)
        asked = self.method.template, self.words, self.method.max_length
        return stable_hash("prompt", files, asked)


def check_prompt(prompt: Prompt, dataset: Dataset, setting: str) -> None:
    if isinstance(dataset.test[0].text, str) == ("{text_pair}" in str(prompt.chat)):
        raise UsageError(f"{setting}: its template needs {{text_pair}} for pairs, and only then.")
    _check_one_for_each_class("answers", prompt.answers, dataset, setting)


def _check_zero_shot(method: ZeroShot, dataset: Dataset, setting: str) -> None:
    if not isinstance(dataset.test[0].text, str):
        raise UsageError(f'{setting} reads single texts. For pairs, use the kind "checkpoint".')
    if method.labels is not None:
        _check_one_for_each_class("labels", method.labels, dataset, setting)
    elif not all(map(is_named, dataset.classes.names)):
        raise UsageError(
            f"{setting}: the classes are only numbers. Give words for them as `labels`."
        )


def _check_one_for_each_class(
    key: str, words: Sequence[str], dataset: Dataset, setting: str
) -> None:
    if len(words) != len(dataset.classes.names):
        raise UsageError(
            f"{setting}: its {key} must have one for each class, in this order: "
            f"{listed_names(dataset.classes.shown)}."
        )
