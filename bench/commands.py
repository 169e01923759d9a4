"""What each command does. Each returns the exit status."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from .display import Display
from .errors import UsageError
from .libraries import limit_kernel_caches, silence_libraries
from .store import RunFolder

if TYPE_CHECKING:
    from .config import Config

PARTLY_FAILED = 3
MAX_WORKERS = 256

# PyTorch takes seconds to import, so each command imports only what it needs.


def run(arguments: Namespace) -> int:
    if arguments.workers is not None and not 1 <= arguments.workers <= MAX_WORKERS:
        raise UsageError(f"--workers is {arguments.workers}, but must be 1 to {MAX_WORKERS}.")
    limit_kernel_caches()
    config = _config(arguments)
    from .dataset import dataset_name
    from .runner import complete_run

    if arguments.model:
        name = Path(dataset_name(config.data)).name
    else:
        name = arguments.config.stem if arguments.config else "demo"
    store, display = RunFolder(arguments.out or Path("runs", name)), Display()
    silence_libraries()
    complete_run(config, store, arguments.device, display, arguments.workers)
    return PARTLY_FAILED if _report(store, store.report, display) else 0


def report(arguments: Namespace) -> int:
    store = RunFolder(arguments.run)
    _report(store, arguments.out or store.report, Display())
    return 0


def list_kinds(arguments: Namespace) -> int:
    from .listing import catalogue, catalogue_text

    print(json.dumps(catalogue(), indent=2) if arguments.json else catalogue_text())
    return 0


def fetch(arguments: Namespace) -> int:
    config, display = _config(arguments), Display()
    from .inputs import gather_inputs

    silence_libraries()
    gather_inputs(config, "cpu", display)
    display.say("All is downloaded. To run without a connection, set HF_HUB_OFFLINE=1.")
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


def _report(store: RunFolder, folder: Path, display: Display) -> bool:
    """Write and print the report, and say whether any part of the run failed."""
    data = store.read()
    from textsiege.reports.report import write_report

    from .printing import print_results

    try:
        results = write_report(data, folder)
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
    print_results(data, results)
    display.say(f"Tables, plots and adversarial texts are in {folder}")
    return bool(results["flags"].str.contains("crashed|incomplete|unreliable").any())
