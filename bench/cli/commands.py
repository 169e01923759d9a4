"""What each command does. Each returns the exit status, and its docstring is its help."""

import json
import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from textsiege.bench.display import Display
from textsiege.bench.executors.base import check_workers
from textsiege.bench.libraries import import_libraries, limit_kernel_caches, silence_libraries
from textsiege.core.errors import UsageError
from textsiege.core.text import printable

if TYPE_CHECKING:
    from textsiege.bench.config.schema import Config
    from textsiege.bench.store.folder import RunFolder
    from textsiege.reports.run_data import RunData

# Exit statuses.
CHECK_FAILED = 1
PARTLY_FAILED = 3

# Each command imports only what it needs, so that --help and most errors come at once.


def run(arguments: Namespace) -> int:
    """Train and attack what is missing, then write the report."""
    check_workers(arguments.workers, "--workers")
    limit_kernel_caches()
    config = _config(arguments)
    store = _run_folder(arguments, config)
    if arguments.dry_run:
        return _dry_run(arguments, config, store)
    from textsiege.bench.executors.ray_cluster import connected

    display = Display()
    with store.locked():  # before the slow imports, so that a second run is refused at once
        with connected(arguments.ray, arguments.workers):
            _import_libraries(arguments)
            from textsiege.bench.executors.local import fork_workers
            from textsiege.bench.pipeline.run import run_pipeline

            # A plug-in's import may have started threads, or opened files that a fork would share.
            if arguments.owns_process and arguments.ray is None and not config.plugins:
                fork_workers(arguments.workers)
            options = arguments.workers, arguments.retry_errors, arguments.ray is not None
            run_pipeline(config, store, arguments.device, display, *options)
        failed = _report(
            [store.read()], store.report, display, arguments.full, _next_step(arguments, store)
        )
        return PARTLY_FAILED if failed else 0


def _next_step(arguments: Namespace, store: "RunFolder") -> list[str]:
    """The trained models' folders, and the command that a user is likeliest to want next."""
    manifest = store.read_manifest()
    trained = [m for m in manifest.models if manifest.is_trained(m.defender) and not m.failure]
    for model in trained:
        Display().say(
            f"The model of {model.defender}, seed {model.seed}, is in {store.weights_of(model)}"
        )
    if arguments.model and manifest.checkpoint_of(manifest.defenders[0].name):
        return ["To make it more robust: textsiege harden --model MODEL --train TRAIN --data TEST"]
    return [f"Every table and note: textsiege report {shlex.quote(str(store.path))} --full"]


def harden(arguments: Namespace) -> int:
    """Train a model further against attacks, and say what that gained and cost."""
    check_workers(arguments.workers, "--workers")
    _check_points("--max-drop", arguments.max_drop)
    limit_kernel_caches()
    _import_libraries(arguments)
    from textsiege.bench.commands.harden import Hardening
    from textsiege.bench.store.folder import RunFolder

    store = RunFolder(arguments.out)
    files = arguments.model, arguments.train, arguments.data
    job = Hardening(*files, _overrides(arguments), store, arguments.device, arguments.workers)
    if arguments.dry_run:
        status = _dry_run(arguments, job.planned(), store)
        _print("Choosing the strength on validation data takes further searches.")
        return status
    with store.locked():
        lines, failed = job.run(arguments.max_drop)
    for line in lines:
        _print(line)
    return PARTLY_FAILED if failed else 0


def _dry_run(arguments: Namespace, config: "Config", store: "RunFolder") -> int:
    store.check_usable()
    _import_libraries(arguments)
    from textsiege.bench.commands.dry_run import dry_run
    from textsiege.bench.prepare import load_inputs
    from textsiege.bench.specs.answer_cache import AnswerCache

    retry_errors = getattr(arguments, "retry_errors", False)
    answers = AnswerCache.of(store, config, retry_errors, asks=False)
    # Cosines that an earlier dry run left would make its timed searches look quick.
    inputs = load_inputs(config, arguments.device, Display(), answers, keeps_cosines=False)
    for line in dry_run(inputs, store, retry_errors):
        _print(line)
    return 0


def report(arguments: Namespace) -> int:
    """Make the tables, plots and leaderboard of run folders."""
    from textsiege.bench.store.folder import RunFolder
    from textsiege.bench.store.result_file import result_paths, runs_in

    first, *others = arguments.runs
    default = (
        Path("leaderboard") if others or result_paths(first) else RunFolder.named(first).report
    )
    runs = [run for path in arguments.runs for run in runs_in(path)]
    _report(
        runs,
        arguments.out or default,
        Display(),
        arguments.full,
        (),
        not arguments.no_texts,
        arguments.all_plots,
    )
    return 0


def export(arguments: Namespace) -> int:
    """Add a run's finished rows to a folder of results."""
    from textsiege.bench.store.export import export as export_rows
    from textsiege.bench.store.folder import RunFolder

    if arguments.examples < 0:
        raise UsageError("--examples cannot be negative.", "out-of-range")
    run = RunFolder.named(arguments.run).read()
    for line in export_rows(run, arguments.out, arguments.examples):
        _print(line)
    return 0


def reproduce(arguments: Namespace) -> int:
    """Train and attack exported rows again; exit 1 if they differ."""
    check_workers(arguments.workers, "--workers")
    limit_kernel_caches()
    _import_libraries(arguments)
    from textsiege.bench.commands import reproduce
    from textsiege.bench.store.folder import RunFolder
    from textsiege.bench.store.result_file import result_paths

    if not (paths := result_paths(arguments.results)):
        raise UsageError(
            f"{arguments.results} has no result files. Make them with `textsiege export RUN`.",
            "no-results",
        )
    rows = reproduce.stored_rows(paths, arguments.defender, arguments.set, arguments.plugins)
    verdicts = set()
    with TemporaryDirectory() as scratch:
        store = RunFolder(arguments.out or Path(scratch, "run"))
        with store.locked():
            for row in rows:
                options = arguments.device, arguments.workers, Display()
                for finding in reproduce.reproduce(row, store, *options):
                    _print(finding.text)
                    verdicts.add(finding.verdict)
    if "disagrees" in verdicts:
        return CHECK_FAILED
    return PARTLY_FAILED if "unconfirmed" in verdicts else 0


def compare(arguments: Namespace) -> int:
    """Exit 1 if NEW is less accurate or robust than BASE."""
    _check_points("--max-drop", arguments.max_drop)
    _check_points("--min-aua", arguments.min_aua or 0)
    if 0 < (arguments.min_aua or 0) < 1:
        raise UsageError("--min-aua is a percentage, such as 90, and not a share.", "out-of-range")
    if not (arguments.new or (arguments.base_row and arguments.new_row)):
        raise UsageError("give two runs, or one with --base NAME and --new NAME.", "bad-options")
    arguments.new = arguments.new or arguments.base
    from textsiege.bench.store.result_file import runs_in
    from textsiege.reports.gate import decision, output

    try:
        base, new = decision.shared_board(runs_in(arguments.base), runs_in(arguments.new))
        base, new = (
            decision.only_row(base, arguments.base_row),
            decision.only_row(new, arguments.new_row),
        )
        comparison = decision.compare(
            base, new, arguments.max_drop, arguments.strict, arguments.min_aua
        )
    except UsageError as error:
        message = f"cannot compare {arguments.base} with {arguments.new}: {error}"
        _write_junit(arguments.junit, output.junit_of_refusal(message))
        raise UsageError(message, error.code) from error
    _write_junit(arguments.junit, output.junit(comparison))
    print(output.comparison_markdown(comparison, not arguments.no_texts), end="")
    for warning in output.warnings_of(comparison):
        Display().warn(warning)
    return CHECK_FAILED if comparison.failed else 0


def audit(arguments: Namespace) -> int:
    """Have people label the successes, and adjust the figures by it."""
    from textsiege.bench.commands.audit import export_sheet, import_sheet
    from textsiege.bench.store.folder import RunFolder

    store = RunFolder(arguments.run)
    display = Display()
    if arguments.export:
        if arguments.size < 1:
            raise UsageError(f"--size is {arguments.size}, but must be at least 1.", "out-of-range")
        display.say(export_sheet(store, arguments.export, arguments.size))
        return 0
    store.read_manifest()
    with store.locked():
        display.say(import_sheet(store, arguments.labels, display.warn))
        _report([store.read()], store.report, display, full=True)
    return 0


def check(arguments: Namespace) -> int:
    """Try a config's plug-ins, and say what they get wrong."""
    config = _config(arguments)
    if not config.plugins:
        raise UsageError(
            'there is no plug-in to check. Name one as kind = "module:Class".', "no-plug-in"
        )
    _import_libraries(arguments)
    from textsiege.bench.pipeline.plugin_check import check_entry
    from textsiege.bench.prepare import load_inputs

    inputs = load_inputs(config, "cpu", Display())
    faults = 0
    for entry in config.plugins:
        findings = check_entry(entry, inputs)
        faults += len(findings)
        for message in [finding.message for finding in findings] or ["keeps the contract"]:
            _print(f"{entry.name}: {message}.")
    return CHECK_FAILED if faults else 0


def verify(arguments: Namespace) -> int:
    """Check the stored records against the models and limits."""
    from textsiege.bench.store.folder import RunFolder

    store = RunFolder.named(arguments.run)
    store.read_manifest()
    limit_kernel_caches()
    _import_libraries(arguments)
    from textsiege.bench.commands.verify import verify_run

    findings = verify_run(store, arguments.device, Display(), arguments.plugins)
    _print(findings.text())
    return CHECK_FAILED if findings.faults else 0


def mimic(arguments: Namespace) -> int:
    """Score LOVE's mimic on words, beside the word pieces."""
    if arguments.epochs < 1:
        raise UsageError(f"--epochs is {arguments.epochs}, but must be at least 1.", "out-of-range")
    from textsiege.bench.commands.mimic import mimic_scores
    from textsiege.bench.devices import choose_device
    from textsiege.defenders.methods.love import MimicTraining
    from textsiege.reports.formats import markdown_table

    silence_libraries()
    training = MimicTraining(arguments.epochs, arguments.mimic)
    device = choose_device(arguments.device)
    grid = mimic_scores(arguments.files, arguments.backbone, training, device, Display())
    print(markdown_table(grid.header, grid.rows))
    return 0


def list_kinds(arguments: Namespace) -> int:
    """Show the defenders, attacks and presets."""
    from textsiege.bench.cli.listing import catalogue, catalogue_text

    print(json.dumps(catalogue(), indent=2) if arguments.json else catalogue_text())
    return 0


def schema(arguments: Namespace) -> int:
    """Print the config's JSON Schema, for an editor."""
    from textsiege.bench.config.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))
    return 0


def fetch(arguments: Namespace) -> int:
    """Download all that a run needs, to run it offline later."""
    config = _config(arguments)
    display = Display()
    _import_libraries(arguments)
    from textsiege.bench.prepare import load_inputs

    load_inputs(config, "cpu", display)
    display.say("All is downloaded, and the run now needs no connection.")
    return 0


def _config(arguments: Namespace) -> "Config":
    if bool(arguments.model) != bool(arguments.data):
        raise UsageError(
            "--model and --data go together. Give both, or a config file.", "bad-options"
        )
    if arguments.model and arguments.config:
        raise UsageError(
            "give either a config file, or --model with --data, but not both.", "bad-options"
        )
    from textsiege.bench.config.loading import DEMO, config_for_model, config_from_file

    if arguments.model:
        return config_for_model(arguments.model, arguments.data, _overrides(arguments))
    return config_from_file(arguments.config or DEMO, _overrides(arguments))


def _overrides(arguments: Namespace) -> list[str]:
    overrides = list(arguments.set)
    if arguments.sample is not None:
        overrides.append(f"data.sample={arguments.sample}")
    if arguments.attack:
        overrides.insert(0, f"attacks={json.dumps(list(dict.fromkeys(arguments.attack)))}")
    return overrides


def _check_points(option: str, points: float) -> None:
    if not 0 <= points <= 100:
        raise UsageError(f"{option} is {points:g}, but must be 0 to 100 points.", "out-of-range")


def _import_libraries(arguments: Namespace) -> None:
    if arguments.owns_process:  # another program's libraries are left as they are
        import_libraries()
    silence_libraries()


def _print(line: str) -> None:
    print(printable(line), flush=True)


def _run_folder(arguments: Namespace, config: "Config") -> "RunFolder":
    from textsiege.bench.store.folder import RunFolder, default_folder
    from textsiege.tasks.data.dataset import dataset_name

    name = arguments.config.stem if arguments.config else "demo"
    if arguments.model:
        name = dataset_name(config.data)
    return RunFolder(arguments.out or default_folder(name))


def _write_junit(path: Path | None, content: bytes) -> None:
    from textsiege.reports.gate.output import is_our_junit

    if path is None:
        return
    try:
        if path.is_file() and path.stat().st_size and not is_our_junit(path.read_bytes()):
            raise UsageError(
                f"--junit: {path} is not textsiege's own. Choose another file.", "would-overwrite"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(
            f"--junit: cannot write {path}: {error.strerror}.", "cannot-write"
        ) from error


def _report(
    runs: list["RunData"],
    folder: Path,
    display: Display,
    full: bool,
    next_step: Sequence[str] = (),
    texts: bool = True,
    all_plots: bool = False,
) -> bool:
    """Write and print the report, and say whether any part of a run failed."""
    from textsiege.bench.store.report_folder import publish
    from textsiege.reports.formats import print_report
    from textsiege.reports.summary import terminal_lines
    from textsiege.reports.verdict import Verdict

    reports = publish(runs, folder, display.warn, texts, all_plots)
    where = f"summary.md, index.html, the tables and the plots are in {folder}"
    for number, report in enumerate(reports, 1):
        if number > 1:
            print()
        if full:
            print_report(report)
        else:
            closing = [where, *next_step] if number == len(reports) else []
            _print("\n".join(terminal_lines(Verdict(report), closing)))
    if full:
        display.say(where)
    return any(report.results.failures for report in reports)
