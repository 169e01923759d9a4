"""What each command does. Each returns the exit status."""

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from textsiege.reports.plain_text import printable

from .display import Display
from .errors import UsageError
from .libraries import limit_kernel_caches, silence_libraries
from .store import RunFolder
from .whole_files import whole_files_in

if TYPE_CHECKING:
    from .config import Config

DOES_NOT_HOLD = 1
PARTLY_FAILED = 3
MAX_WORKERS = 256

# PyTorch takes seconds to import, so each command imports only what it needs.


def run(arguments: Namespace) -> int:
    if arguments.workers is not None and not 1 <= arguments.workers <= MAX_WORKERS:
        raise UsageError(f"--workers is {arguments.workers}, but must be 1 to {MAX_WORKERS}.")
    limit_kernel_caches()
    config = _config(arguments)
    store, display = RunFolder(arguments.out or _default_folder(arguments, config)), Display()
    with store.locked():  # before the slow imports, so that a second run is refused at once
        from .runner import complete_run

        silence_libraries()
        complete_run(
            config, store, arguments.device, display, arguments.workers, arguments.retry_errors
        )
        return PARTLY_FAILED if _report(store, store.report, display) else 0


def report(arguments: Namespace) -> int:
    store = RunFolder.named(arguments.run)
    _report(store, arguments.out or store.report, Display())
    return 0


def verify(arguments: Namespace) -> int:
    store = RunFolder.named(arguments.run)
    store.read_manifest()
    limit_kernel_caches()
    from .verification import verify_run

    silence_libraries()
    findings = verify_run(store, arguments.device, Display())
    print(printable(findings.text()))
    return DOES_NOT_HOLD if findings.faults else 0


def list_kinds(arguments: Namespace) -> int:
    from .listing import catalogue, catalogue_text

    print(json.dumps(catalogue(), indent=2) if arguments.json else catalogue_text())
    return 0


def fetch(arguments: Namespace) -> int:
    config, display = _config(arguments), Display()
    from .inputs import gather_inputs

    silence_libraries()
    gather_inputs(config, "cpu", display)
    display.say("All is downloaded, and the run now needs no connection.")
    return 0


def _config(arguments: Namespace) -> "Config":
    if bool(arguments.model) != bool(arguments.data):
        raise UsageError("--model and --data go together. Give both, or a config file.")
    if arguments.model and arguments.config:
        raise UsageError("give either a config file, or --model with --data, but not both.")
    from .config_files import DEMO, config_for_model, config_from_file

    overrides = list(arguments.set)
    if arguments.sample is not None:
        overrides.append(f"data.sample={arguments.sample}")
    if arguments.attack:
        tables = (f"{{kind={json.dumps(kind)}}}" for kind in dict.fromkeys(arguments.attack))
        overrides.insert(0, f"attacks=[{','.join(tables)}]")
    if arguments.model:
        return config_for_model(arguments.model, arguments.data, overrides)
    return config_from_file(arguments.config or DEMO, overrides)


def _default_folder(arguments: Namespace, config: "Config") -> Path:
    if arguments.model:
        from .dataset import dataset_name

        name = Path(dataset_name(config.data)).name
    else:
        name = arguments.config.stem if arguments.config else "demo"
    return Path("runs", re.sub(r"^\.*$|[\\\0]", "_", name))


def _report(store: RunFolder, folder: Path, display: Display) -> bool:
    """Write and print the report, and say whether any part of the run failed."""
    data = store.read()
    from textsiege.reports.report import write_report

    from .printing import print_results

    try:
        with whole_files_in(folder) as partial:
            results = write_report(data, partial)
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}. Mend that, or choose another --out."
        ) from error
    print_results(data, results)
    display.say(f"Tables, plots and adversarial texts are in {folder}")
    return bool(results["flags"].str.contains("crashed|incomplete|unreliable").any())
