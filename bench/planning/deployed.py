"""Find and try the config's language models and servers."""

from collections.abc import Sequence
from dataclasses import replace

from textsiege.bench.config.schema import Config
from textsiege.bench.data.class_matching import is_named
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.display import Display
from textsiege.bench.models.deployed import LanguageModel, ServedModel
from textsiege.bench.models.hub import find_checkpoint, find_model
from textsiege.bench.planning.migrated_models import as_recorded
from textsiege.bench.planning.readers import reader_for
from textsiege.bench.planning.servers import Servers, as_fault_of, reader_of, tried
from textsiege.bench.planning.stored_answers import StoredAnswers
from textsiege.bench.store.folder import RunFolder
from textsiege.core.errors import UsageError, as_usage_error, listed_names
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.reports.manifest import DefenderEntry, Manifest
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.deployed import Http, Prompt, ZeroShot
from textsiege.victims.external import Deployed
from textsiege.victims.prompted import PromptedVictim
from textsiege.victims.score_reader import ScoreReader
from textsiege.victims.served.client import Client
from textsiege.victims.served.formats import format_of
from textsiege.victims.served.victim import ServedVictim


def deployed_models(
    config: Config, dataset: Dataset, answers: StoredAnswers, display: Display
) -> dict[str, LanguageModel | ServedModel]:
    entries = [entry for entry in config.defenders if isinstance(entry.method, Deployed)]
    servers = Servers(answers, dataset)
    models: dict[str, LanguageModel | ServedModel] = {}
    for entry in sorted(entries, key=lambda entry: entry.is_served):
        method, setting = entry.method, f'defender "{entry.name}"'
        assert isinstance(method, Http | Prompt | ZeroShot)
        _check_fit(method, dataset, setting)
        if not isinstance(method, ZeroShot) and method.url:
            display.status(f"Trying {entry.name}")
            models[entry.name] = servers.model(method, setting, display.warn)
            continue
        assert not isinstance(method, Http)
        model = _language_model(method, dataset.task, setting)
        with as_usage_error(setting, model.files.name):
            victim = model.load("cpu")
            victim.logits(dataset.probes[:1])
        if isinstance(victim, PromptedVictim):
            model = replace(model, reading=f"{model.reading}, {victim.prompting}")
        models[entry.name] = model
    return models


def stored_model(
    method: Deployed,
    manifest: Manifest,
    used: DefenderEntry,
    store: RunFolder,
    probes: Sequence[Text],
) -> LanguageModel | ServedModel:
    """The model of a finished run. A server is not asked: its stored answers stand for it."""
    setting = f'defender "{used.name}"'
    assert isinstance(method, Http | Prompt | ZeroShot)
    if not isinstance(method, ZeroShot) and method.url:
        answers = AnswerStore(store.answers_file(used.answers or ""))
        client = Client(method, format_of(method), answers, None, print)
        model = ServedModel("", "", answers, None)
        with as_fault_of(setting):
            if not (probes := [text for text in probes if answers.get(text) is not None]):
                raise ValueError(f"{store.answers} lacks its answers, and verify needs them")
            if used.reader:
                reader = ScoreReader(**used.reader)
                return replace(model, victim=ServedVictim(client, format_of(method), reader))
            reader = reader_of(method, reader_for(manifest.task, manifest.data.labels))
            return tried(model, method, client, reader, probes)
    assert not isinstance(method, Http)
    language_model = _language_model(method, manifest.task, setting, manifest.commits)
    files = as_recorded(language_model.files, manifest)
    if replace(language_model, files=files).key != used.files:
        raise UsageError(f"{setting}: {method.path} has changed since the run. Put it back.")
    return language_model


def _check_fit(method: Http | Prompt | ZeroShot, dataset: Dataset, setting: str) -> None:
    has_pairs = not isinstance(dataset.test[0].text, str)
    classes = dataset.classes
    if isinstance(method, Prompt) and has_pairs != ("{text_pair}" in method.template):
        raise UsageError(f"{setting}: its template needs {{text_pair}} for pairs, and only then.")
    if isinstance(method, ZeroShot) and has_pairs:
        raise UsageError(f'{setting} reads single texts. For pairs, use the kind "checkpoint".')
    key = "answers" if isinstance(method, Prompt) else "labels"
    if (words := getattr(method, key, None)) is not None and len(words) != len(classes.names):
        raise UsageError(
            f"{setting}: its {key} must have one for each class, in this order: "
            f"{listed_names(classes.shown)}."
        )
    if isinstance(method, ZeroShot) and not (words or all(map(is_named, classes.names))):
        raise UsageError(
            f"{setting}: the classes are only numbers. Give words for them as `labels`."
        )


def _language_model(
    method: Prompt | ZeroShot, task: Task, setting: str, commits: dict[str, str] | None = None
) -> LanguageModel:
    assert method.path is not None
    if isinstance(method, Prompt):
        files, words = find_model(method.path, setting, commits), method.answers
    else:
        files = find_checkpoint(method.path, setting, commits)
        words = [method.template.replace("{label}", each) for each in method.labels or task.classes]
    pairs = [f'{name} -> "{each}"' for name, each in zip(task.classes, words, strict=True)]
    return LanguageModel(method, files, words, listed_names(pairs))
