"""What each command does. Each returns the exit status."""

import json
from argparse import Namespace
from pathlib import Path

from .display import Display
from .errors import UsageError
from .store import RunFolder

PARTLY_FAILED = 3

# PyTorch takes seconds to import, so each command imports only what it needs.


def run(arguments: Namespace) -> int:
    _check_form(arguments)
    from .config_files import DEMO, config_for_model, config_from_file
    from .dataset import dataset_name
    from .runner import complete_run

    overrides = list(arguments.set)
    if arguments.sample is not None:
        overrides.append(f"data.sample={arguments.sample}")
    if arguments.attack:
        kinds = dict.fromkeys(arguments.attack)
        overrides.insert(0, f"attacks=[{','.join(f'{{kind={json.dumps(k)}}}' for k in kinds)}]")
    if arguments.model:
        config = config_for_model(arguments.model, arguments.data, overrides)
        name = dataset_name(config.data)
    else:
        config = config_from_file(arguments.config or DEMO, overrides)
        name = (arguments.config or DEMO).stem
    store, display = RunFolder(arguments.out or Path("runs", Path(name).name)), Display()
    _silence_libraries()
    complete_run(config, store, arguments.device, display)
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
    from .config_files import DEMO, config_from_file
    from .inputs import gather_inputs

    config, display = config_from_file(arguments.config or DEMO, arguments.set), Display()
    _silence_libraries()
    gather_inputs(config, "cpu", display)
    display.say("All is downloaded. To run without a connection, set HF_HUB_OFFLINE=1.")
    return 0


def _check_form(arguments: Namespace) -> None:
    if bool(arguments.model) != bool(arguments.data):
        raise UsageError("--model and --data go together. Give both, or a config file.")
    if arguments.model and arguments.config:
        raise UsageError("give either a config file, or --model with --data, but not both.")


def _silence_libraries() -> None:
    import huggingface_hub.utils
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.utils.logging.set_verbosity_error()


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
    display.say(f"Tables and plots are in {folder}")
    return bool(results["flags"].str.contains("crashed|incomplete|unreliable").any())
