"""Find out that a run is of taggers, and what its defenders can then give."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from textsiege.bench.config.entries import parse_entries
from textsiege.bench.config.fitting import check_fit
from textsiege.bench.config.loading import TAGGING_ATTACKS
from textsiege.bench.config.schema import Config
from textsiege.bench.data import travel_notes
from textsiege.bench.data.files import CONLL_FORMATS, file_format
from textsiege.bench.models.folders import model_files
from textsiege.defenders.base import OwnNetwork
from textsiege.defenders.model.own import NETWORK_KEY
from textsiege.defenders.model.own_files import NETWORKS
from textsiege.defenders.model.relations.marked import MARKERS_KEY
from textsiege.defenders.model.taggers.base import Tagger
from textsiege.tasks.tagging.task import Tagging


def with_found_task(config: Config, checkpoints: Iterable[Path]) -> Config:
    if not config.names_task and (_is_of_taggers(config) or any(map(_is_tagger, checkpoints))):
        config = replace(config, task=Tagging())
    if isinstance(config.task, Tagging) and not config.names_attacks:
        config = replace(config, attacks=parse_entries(TAGGING_ATTACKS, "attacks"))
    check_fit(config := replace(config, names_task=True))
    return config


def trains_on_tags(config: Config) -> bool:
    trained = (entry.method for entry in config.defenders if entry.trains)
    return any(getattr(each, "emits_tags", True) for each in trained)


def _is_of_taggers(config: Config) -> bool:
    data = config.data
    if data.source == travel_notes.NAME or file_format(Path(data.test or "")) in CONLL_FORMATS:
        return True
    return any(isinstance(model, Tagger) for model in config.in_memory) or any(
        isinstance(entry.method, OwnNetwork) and entry.method.task == Tagging.kind
        for entry in config.defenders
    )


def _is_tagger(folder: Path) -> bool:
    for path in model_files(folder, ["config.json"]):
        with suppress(ValueError, AttributeError):  # loading it then says what is wrong
            settings = json.loads(path.read_bytes())
            if NETWORK_KEY in settings:
                return issubclass(NETWORKS.get(settings[NETWORK_KEY], object), Tagger)
            is_of_tokens = "ForTokenClassification" in str(settings.get("architectures"))
            return is_of_tokens and MARKERS_KEY not in settings
    return False
