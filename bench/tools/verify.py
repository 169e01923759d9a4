"""Score the stored records again, and recheck their limits. It needs the models, but no data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from textsiege.attackers.stored_settings import settings_from
from textsiege.bench.config.schema import ResourceConfig
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.models.attack_resources import load_resources
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.planning.migrated_models import as_recorded
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.records import text_of
from textsiege.bench.tools.record_checks import RecordChecker
from textsiege.bench.tools.reloading import reloaded
from textsiege.core.errors import UsageError, plural
from textsiege.core.task import Task
from textsiege.reports.manifest import Manifest, ModelEntry
from textsiege.reports.run_data import Record

SHOWN_FAULTS = 50


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    absent: int = 0

    def text(self) -> str:
        lines = self.faults[:SHOWN_FAULTS]
        if len(self.faults) > SHOWN_FAULTS:
            lines.append("...")
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(self.outcomes.items()))
        verdict = f"{len(self.faults):,} did not hold" if self.faults else "all hold"
        lines.append(f"Checked {plural(self.outcomes.total(), 'record')} ({counts}): {verdict}.")
        if self.absent:
            lines.append(f"The run is not complete: it lacks {plural(self.absent, 'record')}.")
        return "\n".join(lines)


def verify_run(
    store: RunFolder, device: str, display: Display, plugins: Path | None = None
) -> Findings:
    manifest = store.read_manifest()
    findings = Findings()
    device = choose_device(device)
    sample = set(manifest.data.sample)
    settings = {attack.name: settings_from(attack.settings) for attack in manifest.attacks}
    display.status("Loading the attacks' limits")
    resources = _resources(manifest, device, display)
    seen_keys: set[str] = set()
    with display.task("Verify") as progress:
        for model in manifest.models:
            checker = None
            for cell in manifest.cells_of(model):
                if cell.key in seen_keys:
                    continue
                seen_keys.add(cell.key)
                lines = dict(_current_lines(store, cell.key, sample, findings))
                if not lines:
                    continue
                if checker is None:
                    victim = reloaded(
                        store, manifest, model, device, plugins, list(map(text_of, lines.values()))
                    )
                    predictions = store.read_predictions(model.predictions, manifest.task)
                    task = _task_of(model, manifest, store)
                    checker = RecordChecker(victim, resources, predictions, manifest.data, task)
                place = f"{cell.defender}, seed {cell.seed}, under {cell.attack}"
                findings.faults += [
                    f"{store.records_file(cell.key)}, line {number} ({place}): {fault}."
                    for number, fault in checker.faults(lines, cell.key, settings[cell.attack])
                ]
                progress(len(seen_keys), len(manifest.cells))
    if not findings.outcomes and not findings.faults:
        raise UsageError(f"{store.path} has no records to verify. Finish the run first.")
    return findings


def _task_of(model: ModelEntry, manifest: Manifest, store: RunFolder) -> Task:
    try:
        return manifest.task.with_rule(store.read_profile(model.predictions))
    except KeyError as error:
        raise UsageError(f"{model.defender} has lost its threshold. Run it again.") from error


def _current_lines(
    store: RunFolder, cell: str, sample: set[str], findings: Findings
) -> Iterator[tuple[int, Record]]:
    latest = {}
    for number, record in store.record_lines(cell, unended=True):
        if record is None:
            findings.faults.append(f"{store.records_file(cell)}, line {number}: it is no record.")
        else:
            latest[record["example"]] = number, record
    findings.absent += len(sample - latest.keys())
    findings.outcomes.update(record["outcome"] for _, record in latest.values())
    return iter(latest.values())


def _resources(manifest: Manifest, device: str, display: Display) -> Any:
    wanted = ResourceConfig(**manifest.config["resources"])
    if not any(attack.is_exhaustive and attack.swaps_words for attack in manifest.attacks):
        wanted = replace(wanted, neighbours=None)  # no other attack's limits depend on the table
    loaded = load_resources(wanted, False, device, display.warn, manifest.commits)
    keys = {role: key for role, key in loaded.keys.items() if role != "lexicons"}
    if folder := loaded.resources.encoder_folder:
        keys["encoder"] = as_recorded(ModelFiles(folder, keys["encoder"]), manifest).key
    for role, key in keys.items():
        if manifest.resources.keys.get(role, key) != key:
            raise UsageError(f"the run used another version of the {role}. Put that one back.")
    return loaded.resources
