"""What a defender's row was made from, and the config that makes it again."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from textsiege.core.text import without_folders

from .manifest import DefenderEntry, further_training
from .run_data import RunData

SECTIONS = ("task", "data", "model", "threat", "resources")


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
        return not (self.checkpoint or self.described.function)

    @property
    def model(self) -> str:
        if not self.is_trained:
            return without_folders(self.checkpoint or "a Python function")
        model = self.run.manifest.config["model"]
        cut = f" (first {model['layers']} layers)" if model.get("layers") else ""
        return without_folders(model["backbone"]) + cut

    @property
    def training(self) -> str:
        if not self.is_trained:
            return "trained elsewhere"
        model = self.run.manifest.config["model"]
        return (
            f"{self.run.manifest.data.train_size:,} examples, {model['epochs']} "
            f"{'epochs' if model['epochs'] > 1 else 'epoch'}, rate {model['learning_rate']:g}"
            f"{further_training(model)}"
        )

    @property
    def shared_identity(self) -> list[Any]:
        """All that determines the model, apart from the defender's settings and the seed."""
        manifest = self.run.manifest
        if not self.is_trained:
            return [self.described.files or manifest.models_of(self.name)[0].key]
        model = manifest.config["model"]
        backbone = without_folders(model["backbone"])
        return [
            model | {"backbone": backbone},
            manifest.data.keys,
            self.described.code,
        ]

    def is_same_as(self, other: "Origin") -> bool:
        files = {origin.run.manifest.backbone_files for origin in (self, other)} - {None}
        return self._identity == other._identity and (len(files) < 2 or not self.is_trained)

    @cached_property
    def _identity(self) -> list[Any]:
        method = [self.table["kind"], self.described.settings, self.described.code]
        return [self.name, *method, *self.shared_identity]

    def config_text(self, seeds: list[int]) -> str:
        """The TOML config that makes this row again. Paths lose their folders, for privacy."""
        config = self.run.manifest.config
        tables = {f"[{name}]": config[name] for name in SECTIONS if name in config}
        splits = {key: config["data"].get(key) for key in ("train", "validation", "test")}
        paths = {key: PureWindowsPath(path) for key, path in splits.items() if path}
        if len({path.name for path in paths.values()}) < len(set(paths.values())):
            distinct_paths = {split: f"{split}/{path.name}" for split, path in paths.items()}
            tables["[data]"] = config["data"] | distinct_paths
        if not self.is_trained:
            tables["[model]"] = {"max_length": self.described.settings.get("max_length")}
        blocks = [_lines({"seeds": seeds, "precision": self.run.manifest.precision})]
        listed = [
            ("[[defenders]]", self.table),
            *(("[[attacks]]", attack) for attack in config["attacks"]),
            *(
                ("[[test_sets]]", _with_distinct_path(test_set, number))
                for number, test_set in enumerate(config.get("test_sets", ()))
            ),
        ]
        for heading, table in [*tables.items(), *listed]:
            if lines := _lines(table):
                blocks.append(f"{heading}\n{lines}")
        return "\n\n".join(blocks)


def _with_distinct_path(test_set: dict[str, Any], number: int) -> dict[str, Any]:
    """The test set with its file in a numbered folder, since several could all be test.csv."""
    if test_set["source"]:
        return test_set
    return test_set | {"test": f"test_sets/{number}/{without_folders(test_set['test'])}"}


def _lines(table: dict[str, Any]) -> str:
    return "\n".join(
        f"{key} = {_toml(value if key in ('name', 'labels') else without_folders(value))}"
        for key, value in table.items()
        if value is not None
    )


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
