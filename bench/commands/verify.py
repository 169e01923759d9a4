"""`textsiege verify`: score the stored records again, and recheck their limits."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.base import Target
from textsiege.attackers.edits import Candidate
from textsiege.attackers.method import AttackMethod, constraint_for
from textsiege.attackers.queries import PredictionChecker
from textsiege.attackers.registry import attack_from_settings
from textsiege.attackers.resources.word_vectors import COUNTER_FITTED
from textsiege.bench.config.schema import ResourceConfig
from textsiege.bench.devices import choose_device
from textsiege.bench.display import Display
from textsiege.bench.migrate import recorded_key
from textsiege.bench.resources import load_resources
from textsiege.bench.specs.registry import load_stored_victim
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.bench.store.records import has_valid_answers, parse_record, was_edited
from textsiege.core.errors import UsageError, plural
from textsiege.core.examples import Answer, Example
from textsiege.core.lexicon import Lexicon
from textsiege.core.manifest import Manifest, ModelEntry
from textsiege.core.records import Record
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.tasks.data.dataset import example_id
from textsiege.victims.transformer.hub import ModelFiles

SHOWN_FAULTS = 50
TIE = 1e-4  # in logits: another device may round a closer call the other way


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    missing: int = 0

    def text(self) -> str:
        lines = self.faults[:SHOWN_FAULTS]
        if len(self.faults) > SHOWN_FAULTS:
            lines.append("...")
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(self.outcomes.items()))
        verdict = f"{len(self.faults):,} did not hold" if self.faults else "all hold"
        lines.append(f"Checked {plural(self.outcomes.total(), 'record')} ({counts}): {verdict}.")
        if self.missing:
            lines.append(f"The run is not complete: it lacks {plural(self.missing, 'record')}.")
        return "\n".join(lines)


def verify_run(
    store: RunFolder, device: str, display: Display, plugins: Path | None = None
) -> Findings:
    manifest = store.read_manifest()
    device = choose_device(device)
    display.status("Loading the attacks' limits")
    resources = _load_resources(manifest, device, display)
    findings = Findings()
    checked = set[str]()
    with display.task("Verify") as progress:
        for model in manifest.models:
            checker = None
            for cell in manifest.cells_of(model):
                if cell.key in checked:  # two names can share one cell
                    continue
                checked.add(cell.key)
                lines = store.record_lines(cell.key)
                path = store.records_file(cell.key)
                records = _latest_records(lines, path, manifest, findings)
                if records and checker is None:
                    texts = [record.victim_text for record in records.values()]
                    victim = load_stored_victim(store, manifest, model, device, plugins, texts)
                    checker = RecordChecker(store, manifest, model, victim, resources)
                attack = attack_from_settings(manifest.attack(cell.attack).settings)
                title = f"{cell.defender}, seed {cell.seed}, under {cell.attack}"
                for number, record in records.items():
                    assert checker is not None
                    fault = checker.fault(record, cell.key, attack)
                    if not fault and was_edited(lines[number - 1]):
                        fault = "it was edited: its checksum does not match"
                    if fault:
                        findings.faults.append(f"{path}, line {number} ({title}): {fault}.")
                resources.forget()
                progress(len(checked), len(manifest.cells))
    if not findings.outcomes and not findings.faults:
        message = f"{store.path} has no records to verify. Finish the run first."
        raise UsageError(message, code="nothing-finished")
    return findings


def _latest_records(
    lines: list[bytes], path: Path, manifest: Manifest, findings: Findings
) -> dict[int, Record]:
    """The last record of each example, by line number. It adds their counts to `findings`."""
    latest = {}
    for number, line in enumerate(lines, 1):
        if record := parse_record(line):
            latest[record.example] = number, record
        elif line.strip() and number < len(lines):  # a killed run may leave half a last line
            findings.faults.append(f"{path}, line {number}: it is no record.")
    findings.missing += len(set(manifest.data.sample) - latest.keys())
    findings.outcomes.update(record.outcome for _, record in latest.values())
    return dict(latest.values())


def _load_resources(manifest: Manifest, device: str, display: Display) -> Resources:
    wanted = ResourceConfig(
        **manifest.config["resources"], language=manifest.config["data"].get("language") or "en"
    )
    is_exact = any(attack.is_exhaustive and attack.swaps_words for attack in manifest.attacks)
    if not is_exact and wanted.neighbours != COUNTER_FITTED:
        wanted = replace(wanted, neighbours=None)  # no other attack's limits depend on a table
    loaded = load_resources(wanted, False, device, display, manifest.commits, keeps_cosines=False)
    keys = {role: key for role, key in loaded.keys.items() if role != "lexicons"}
    if folder := loaded.resources.encoder_folder:
        keys["encoder"] = recorded_key(ModelFiles(folder, keys["encoder"]), manifest)
    # A reference run that has no key for its encoder used version 3.
    recorded = ({"encoder": ""} if wanted.set == "reference" else {}) | manifest.resources.keys
    for role, key in keys.items():
        if recorded.get(role, key) != key:
            message = f"the run used another version of the {role}. Restore that one."
            raise UsageError(message, code="resource-changed")
    return loaded.resources


class RecordChecker:
    """What must be true of one model's records, whoever wrote them."""

    def __init__(
        self,
        store: RunFolder,
        manifest: Manifest,
        model: ModelEntry,
        victim: Victim,
        resources: Resources,
    ) -> None:
        self.victim, self.resources = victim, resources
        self.attack_index = manifest.data.attack_index
        task = task_of(manifest)
        self.predictions = store.read_predictions(model.predictions, task).set_index("example")
        try:
            self.task = task.answers.with_rule(store.read_profile(model.predictions))
        except KeyError as error:
            message = f"{model.defender} has lost its threshold. Run it again."
            raise UsageError(message, code="damaged-file") from error

    def fault(self, record: Record, cell: str, attack: AttackMethod) -> str | None:
        """The first thing that is wrong with the record, if any."""
        if record.cell != cell:
            return "it belongs to another cell"
        example = Example(record.example, record.victim_text, record.label, record.spans)
        target = Target.of(example, record.example_seed, self.attack_index, self.task)
        if fault := self._example_fault(example) or self._outcome_fault(record):
            return fault
        if record.outcome == "error":
            return None
        if fault := self._clean_answer_fault(record, target):
            return fault
        if record.queries > attack.query_budget(record.words):
            return "it spends more queries than its budget"
        claims = record.successes
        # A suite's record repeats its first success, and either copy may have been changed.
        if record.stages and record.outcome == "success":
            claims.insert(0, record)
        faults = (self._success_fault(claim, target, attack) for claim in claims)
        return next(filter(None, faults), None)

    def _example_fault(self, example: Example) -> str | None:
        if example.id not in self.predictions.index:
            return "the model has no stored prediction for its example"
        ids = (example_id(example.text, copies) for copies in range(len(self.predictions)))
        if not any(map(example.id.endswith, ids)):
            return "its text is not that of its example"
        if example.label != self.predictions.at[example.id, "label"]:
            return "its label is not that of its example"
        return None

    def _outcome_fault(self, record: Record) -> str | None:
        outcome = record.outcome
        if (outcome == "success") != (record.adversarial is not None):
            return f'its outcome "{outcome}" does not go with its adversarial text'
        if outcome != "error" and (
            not has_valid_answers(record, self.task)
            or self.task.answers.is_right(record.prediction, record.final_label)
            != (outcome == "failed")
        ):
            return f'its outcome "{outcome}" does not go with its prediction'
        return None

    def _clean_answer_fault(self, record: Record, target: Target) -> str | None:
        answer = self._other_answer(record.clean_answer, target.text, target, "clean")
        # A success does not store its clean answer, and a task may have several right ones.
        if answer is not None and not (record.outcome == "success" and target.is_right(answer)):
            return f"the model gives class {answer} to the original text, not {record.clean_answer}"
        stored = self.predictions.at[record.example, "prediction"]
        if stored is None or self.victim.is_random:
            return None
        if self._other_answer(stored, target.text, target, "clean") is not None:
            return "the stored clean prediction for its example is not the model's"
        return None

    def _success_fault(self, success: Record, target: Target, attack: AttackMethod) -> str | None:
        adversarial, claimed = success.adversarial, success.prediction
        if adversarial is None:
            return "one of its successes has no adversarial text"
        if (stage := attack.of_stage(success.stage)) is None:
            return "its stage is none of its attack's"
        if links := success.adversarial_links:  # of swapped names, which only the data has
            target = replace(target, task=replace(self.task, lexicon=Lexicon(links=links)))
        constraint = constraint_for(target, stage)
        if violation := constraint.violation(adversarial):
            return violation
        shown = constraint.for_victim(adversarial)
        if (answer := self._other_answer(claimed, shown, target, target.seed)) is not None:
            return f"the model gives class {answer} to the adversarial text, not {claimed}"
        searched = target.attacked[: success.window]
        rest = target.attacked[len(searched) :]
        if not adversarial.endswith(rest):
            return "its edits do not give its text"
        if constraint.is_right(claimed, adversarial):
            return f"the model gives the true class, {claimed}, to the adversarial text"
        if success.adversarial_label != constraint.gold(adversarial):
            return "its adversarial_label is not what its edits make of its label"
        if success.adversarial_spans != constraint.spans(adversarial):
            return "its spans are not where its edits leave them"
        candidate = Candidate(adversarial.removesuffix(rest), success.edits)
        return stage.violation(searched, candidate, self.resources, constraint)

    def _other_answer(self, claimed: Answer, text: Text, target: Target, occasion: Any) -> Answer:
        """The victim's answer if it is not the claimed one, or else None."""
        if self.victim.is_random:
            checker = PredictionChecker(self.victim.logits, self.victim.drawn)
            answer = checker.prediction(text, target, occasion)
            return None if answer == claimed else answer
        logits = self.victim.logits([text])[0]
        return (
            None
            if self.task.answers.could_decide(logits, claimed, TIE)
            else self.task.answers.decide(logits)
        )
