"""What a defender's row was made from, and the config that makes it again."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import PureWindowsPath
from typing import Any

import tomli_w

from textsiege.core.errors import plural
from textsiege.core.fingerprints import defender_fingerprint, training_inputs
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import DefenderEntry, Table
from textsiege.core.text import without_folders
from textsiege.reports.run_data import RunData

SECTIONS = ("task", "data", "model", "threat", "resources")
SPLITS = ("train", "validation", "test")
NOT_PATHS = (
    "name", "labels", "ignore_labels", "separator", "quote", "columns", "text", "text_pair",
    "label", "alphabet", "template", "answers", "positive", "protect", "protect_pattern", "links",
    "new", "version", "negatives", "group", "by", "document", "request", "response",
    "system", "messages", "chat_template_kwargs",
)  # fmt: skip


@dataclass(frozen=True)
class Origin:
    run: RunData
    name: str

    @cached_property
    def table(self) -> dict[str, Any]:
        return self.run.manifest.defender_table(self.name)

    @cached_property
    def described(self) -> DefenderEntry:
        return self.run.manifest.defender(self.name)

    @property
    def checkpoint(self) -> str | None:
        return self.run.manifest.checkpoint_of(self.name)

    @property
    def is_trained(self) -> bool:
        return self.run.manifest.is_trained(self.name)

    @property
    def model(self) -> str:
        if self.checkpoint or not self.is_trained:
            return without_folders(self.checkpoint or self.described.model or "a Python function")
        if self.described.network:
            return self.described.network
        model = self.run.manifest.config["model"]
        cut = f" (first {model['layers']} layers)" if model.get("layers") else ""
        return without_folders(model["backbone"]) + cut

    @property
    def training(self) -> str:
        if not self.is_trained:
            return "trained elsewhere"
        own = self.described.settings
        model = self.run.manifest.config["model"]
        model = model | {key: own[key] for key in ("epochs", "learning_rate") if own.get(key)}
        return (
            f"{self.run.manifest.data.train_size:,} examples, {plural(model['epochs'], 'epoch')}, "
            f"rate {model['learning_rate']:g}{unusual_training(model)}"
        )

    @cached_property
    def setup(self) -> str:
        """The same for rows that differ only in their defence, or only in their threshold."""
        manifest = self.run.manifest
        if self.is_trained:
            return stable_hash(training_inputs(manifest, self.name))
        return stable_hash(self.described.files, self.described.answers)

    @cached_property
    def identity(self) -> tuple[str | None, ...]:
        """Equal for the seeds of one row, whichever runs they come from."""
        fingerprint = defender_fingerprint(self.run.manifest, self.name, self.run.task)
        return self.name, fingerprint, self.described.answers

    def config(self, seeds: list[int]) -> Table:
        """The config that makes this row again. Paths lose their folders, for privacy."""
        config = self.run.manifest.config
        tables: Table = {"seeds": seeds, "precision": self.run.manifest.precision}
        tables |= {"title": config["title"]} if config.get("title") else {}
        tables |= {name: without_paths(config[name]) for name in SECTIONS if name in config}
        tables["data"] = without_paths(_with_distinct_splits(config["data"]))
        # The rows that it is compared against are not made again.
        defenders = [
            {
                key: value
                for key, value in table.items()
                if key != "against" or key in self.described.settings
            }
            for table in (self.table, *self._transfer_sources)
        ]
        if self.described.continues:  # which otherwise takes its length from that key
            tables["model"]["max_length"] = self.described.settings["max_length"]
        if not self.is_trained and len(defenders) == 1:
            tables["model"] = (
                {"max_length": self.described.settings["max_length"]} if self.checkpoint else {}
            )
            tables["data"].pop("label_noise", None)  # it is refused where nothing trains
        test_sets = map(_with_distinct_path, config.get("test_sets", ()), count())
        listed = {"defenders": defenders, "attacks": config["attacks"], "test_sets": test_sets}
        return tables | {name: list(map(without_paths, each)) for name, each in listed.items()}

    def config_text(self, seeds: list[int]) -> str:
        tables = _without_none(self.config(seeds))
        return tomli_w.dumps({name: table for name, table in tables.items() if table}).strip()

    @property
    def local_files(self) -> list[str]:
        """The data that its config names, and that has no public source."""
        config = self.run.manifest.config
        places = (
            table.get(key)
            for table in (config["data"], *config.get("test_sets", ()))
            for key in (("source",) if table.get("source") else SPLITS)
        )
        names = (name for each in places for name in (each if isinstance(each, list) else [each]))
        return list(dict.fromkeys(filter(None, map(_local_name, names))))

    @property
    def _transfer_sources(self) -> list[Table]:
        """The other defenders whose texts its attacks take."""
        config = self.run.manifest.config
        plain = (each for each in config["defenders"] if each["kind"] == "baseline")
        default = next((each["name"] for each in plain if "with" not in each), None)
        transfers = (attack for attack in config["attacks"] if attack["kind"] == "transfer")
        names = {attack.get("source") or default for attack in transfers} - {self.name}
        return [table for table in config["defenders"] if table["name"] in names]


def unusual_training(training: Table) -> str:
    """The settings that a caption names only where they are unusual."""
    usual = {"warmup": 0, "schedule": "cosine", "weight_decay": 1e-6, "batching": "packed"}
    unusual = [key for key, value in usual.items() if training.get(key, value) != value]
    unusual += ["precision"] * (training.get("precision") == "bfloat16")
    return "".join(f", {key.replace('_', ' ')} {training[key]}" for key in unusual)


def _local_name(place: str | None) -> str | None:
    if place is None or "://" in place:
        return None
    path = PureWindowsPath(place)
    return path.name if path.root or path.suffix else None


def without_paths(table: Table) -> Table:
    return {
        key: value if key in NOT_PATHS else without_folders(value) for key, value in table.items()
    }


def _with_distinct_splits(data: Table) -> Table:
    """The data with each file in a folder of its own, if they could not lie side by side."""
    paths = {key: PureWindowsPath(data[key]) for key in SPLITS if isinstance(data.get(key), str)}
    paths = {key: path for key, path in paths.items() if path.root}
    if len({path.name for path in paths.values()}) == len(set(paths.values())):
        return data
    return data | {split: f"{split}/{path.name}" for split, path in paths.items()}


def _with_distinct_path(test_set: Table, number: int) -> Table:
    """The test set with its file in a numbered folder, since several could all be test.csv."""
    if test_set["source"] or not PureWindowsPath(test_set["test"]).root:
        return test_set
    return test_set | {"test": f"test_sets/{number}/{without_folders(test_set['test'])}"}


def _without_none(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_none(item) for item in value if item is not None]
    return value
