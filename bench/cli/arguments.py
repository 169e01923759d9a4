"""The commands and their options."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from textsiege.bench.cli import commands
from textsiege.defenders.base import Training
from textsiege.defenders.methods.love import LOVE, MimicKind

# The options that several commands share.
_OPTIONS: dict[str, dict[str, Any]] = {
    "config": {"nargs": "?", "type": Path, "help": "a TOML file (default: the demo)"},
    "run": {"type": Path, "help": "a run folder"},
    "--model": {"help": "with no config: a classifier's hub name or folder, or module:function"},
    "--data": {"metavar": "FILE", "help": "with --model: the labelled texts"},
    "--attack": {"action": "append", "metavar": "KIND", "help": "an attack; repeatable"},
    "--sample": {"type": int, "metavar": "N", "help": "attack N test examples"},
    "--set": {
        "action": "append",
        "default": [],
        "metavar": "KEY=VALUE",
        "help": "override a config key, such as model.epochs=3; repeatable",
    },
    "--device": {
        "default": "auto",
        "help": "auto (the default), cpu, cuda, cuda:N or mps (untested)",
    },
    "--workers": {
        "type": int,
        "metavar": "N",
        "help": "attack in at most N processes (default: by the cores, memory and size of job)",
    },
    "--plugins": {
        "type": Path,
        "metavar": "DIR",
        "help": "import and run the plug-ins that the run names, from DIR",
    },
    "--full": {"action": "store_true", "help": "print every table and note"},
    "--dry-run": {"action": "store_true", "help": "print the plan, what is stored and the time"},
    "--no-texts": {"action": "store_true", "help": "leave the data's texts out"},
}
_OF_A_CONFIG = ("config", "--model", "--data", "--attack", "--sample", "--set")
_OF_A_RUN = ("--device", "--workers", "--dry-run")
_DIR: dict[str, Any] = {"type": Path, "metavar": "DIR"}
_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
_POINTS: dict[str, Any] = {"type": float, "default": 1.0, "metavar": "POINTS"}
_DEFAULT = "(default: %(default)s)"


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="textsiege", description="Measure how robust a text classifier is.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"textsiege {version('textsiege')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[[Namespace], int], *shared: str) -> ArgumentParser:
        summary = command.__doc__
        added = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        for option in shared:
            added.add_argument(option, **_OPTIONS[option])
        return added

    option = add("run", commands.run, *_OF_A_CONFIG, *_OF_A_RUN, "--full").add_argument
    option("--out", **_DIR, help="the run folder (default: runs/NAME)")
    option("--retry-errors", action="store_true", help="retry the examples that ended in an error")
    option(
        "--ray",
        metavar="ADDRESS",
        help="run on Ray: local starts it here, auto joins this machine's cluster, or HOST:PORT",
    )

    option = add(
        "harden", commands.harden, "--attack", "--sample", "--set", *_OF_A_RUN
    ).add_argument
    option("--model", required=True, help="the hub name or folder of a classifier or detector")
    option("--train", required=True, metavar="FILE", help="labelled texts to train on")
    option("--data", required=True, metavar="FILE", help="labelled texts to test on")
    option("--out", **_DIR, default=Path("runs/hardened"), help=f"the run folder {_DEFAULT}")
    option("--max-drop", **_POINTS, help=f"the points of Clean%% that may be spent {_DEFAULT}")

    option = add("report", commands.report, "--no-texts", "--full").add_argument
    option("runs", type=Path, nargs="+", metavar="RUN", help="a run folder, or exported results")
    option("--out", **_DIR, help="default: RUN/report, or leaderboard for several runs")
    option("--all-plots", action="store_true", help="draw every plot, even for over three boards")

    option = add("compare", commands.compare, "--no-texts").add_argument
    option("base", type=Path, metavar="BASE", help="the run or results of the model in use")
    option(
        "new", type=Path, nargs="?", metavar="NEW", help="those of the candidate (default: BASE)"
    )
    option("--base", dest="base_row", metavar="NAME", help="only this row of BASE")
    option("--new", dest="new_row", metavar="NAME", help="only this row of NEW")
    option("--max-drop", **_POINTS, help=f"the fall to allow {_DEFAULT}")
    option(
        "--min-aua", type=float, metavar="N", help="also fail if the new worst case is under N%%"
    )
    option("--strict", action="store_true", help="also fail a larger fall that is not significant")
    option("--junit", **_FILE, help="also write JUnit XML")

    option = add("export", commands.export, "run").add_argument
    option("--out", **_DIR, default=Path("results"), help=_DEFAULT)
    option(
        "--examples",
        type=int,
        default=0,
        metavar="N",
        help="publish N texts for each attack, if the data's licence allows",
    )

    shared = ("--set", "--device", "--workers", "--plugins")
    option = add("reproduce", commands.reproduce, *shared).add_argument
    option("results", **_DIR, help="result files, or one")
    option("--defender", metavar="NAME", help="only the rows of this name")
    option("--out", **_DIR, help="keep the new run here, so that it can resume")

    add("check", commands.check, *_OF_A_CONFIG)
    add("verify", commands.verify, "run", "--device", "--plugins")

    audit = add("audit", commands.audit, "run")
    option = audit.add_mutually_exclusive_group(required=True).add_argument
    option("--export", **_FILE, help="write a blind CSV sheet to label")
    option("--import", **_FILE, dest="labels", help="read a filled one")
    audit.add_argument("--size", type=int, default=200, metavar="N", help="export about N texts")

    option = add("mimic", commands.mimic, "--device").add_argument
    option("files", **_FILE, nargs="*", help="rows of word1, word2 and score, or word and category")
    option("--backbone", default=Training.backbone, help=f"a hub name or folder {_DEFAULT}")
    option("--mimic", choices=get_args(MimicKind), default=LOVE.mimic, help=_DEFAULT)
    option("--epochs", type=int, default=LOVE.mimic_epochs, metavar="N", help=_DEFAULT)

    add("list", commands.list_kinds).add_argument("--json", action="store_true", help="print JSON")
    add("schema", commands.schema)
    add("fetch", commands.fetch, *_OF_A_CONFIG)
    return parser
