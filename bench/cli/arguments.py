"""The commands and their options."""

from argparse import ArgumentParser
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from textsiege.bench.cli import commands
from textsiege.defenders.base import Training
from textsiege.defenders.methods.love import LOVE
from textsiege.defenders.needs import MimicKind


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="textsiege", description="Measure how robust a text classifier is.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"textsiege {version('textsiege')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: object, summary: str) -> ArgumentParser:
        added = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    run = add("run", commands.run, "Train and attack what is missing, then write the report.")
    report = add(
        "report", commands.report, "Make the tables, plots and leaderboard of run folders."
    )
    compare = add(
        "compare", commands.compare, "Exit 1 if NEW is less accurate or robust than BASE."
    )
    export = add("export", commands.export, "Add a run's finished rows to a folder of results.")
    reproduce = add(
        "reproduce",
        commands.reproduce,
        "Train and attack exported rows again; exit 1 if they differ.",
    )
    check = add("check", commands.check, "Try a config's plug-ins, and say what they get wrong.")
    verify = add(
        "verify", commands.verify, "Check the stored records against the models and limits."
    )
    audit = add(
        "audit", commands.audit, "Have people label the successes, and adjust the figures by it."
    )
    mimic = add("mimic", commands.mimic, "Score LOVE's mimic on words, beside the word pieces.")
    listing = add("list", commands.list_kinds, "Show the defenders, attacks and presets.")
    fetch = add("fetch", commands.fetch, "Download all that a run needs, to run it offline later.")

    for subparser in (run, fetch, check):
        subparser.add_argument(
            "config", nargs="?", type=Path, help="a TOML file (default: the demo)"
        )
        subparser.add_argument(
            "--model", help="with no config: a classifier's hub name or folder, or module:function"
        )
        subparser.add_argument("--data", metavar="FILE", help="with --model: the labelled texts")
        subparser.add_argument(
            "--attack", action="append", metavar="KIND", help="an attack; repeatable"
        )
        subparser.add_argument("--sample", type=int, metavar="N", help="attack N test examples")
    for subparser in (run, fetch, check, reproduce):
        subparser.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="override a config key, such as model.epochs=3; repeatable",
        )
    run.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: runs/NAME)")
    for subparser in (run, verify, mimic, reproduce):
        subparser.add_argument(
            "--device",
            default="auto",
            help="auto (the default), cpu, cuda, cuda:N or mps (untested)",
        )
    run.add_argument(
        "--retry-errors", action="store_true", help="try again the examples that ended in an error"
    )
    for subparser in (run, reproduce):
        subparser.add_argument(
            "--workers",
            type=int,
            metavar="N",
            help="attack in at most N processes (default: by the cores, memory and size of job)",
        )
    run.add_argument(
        "--ray",
        metavar="ADDRESS",
        help="run on Ray: local starts it here, auto joins this machine's cluster, or HOST:PORT",
    )
    run.add_argument(
        "--dry-run", action="store_true", help="print the plan, what is stored and the time needed"
    )
    verify.add_argument("run", type=Path, help="a run folder")
    for subparser in (verify, reproduce):
        subparser.add_argument(
            "--plugins",
            type=Path,
            metavar="DIR",
            help="import and run the plug-ins that the run names, from DIR",
        )
    export.add_argument("run", type=Path, help="a run folder")
    export.add_argument(
        "--out", type=Path, default=Path("results"), metavar="DIR", help="(default: %(default)s)"
    )
    reproduce.add_argument("results", type=Path, metavar="DIR", help="result files, or one")
    reproduce.add_argument("--defender", metavar="NAME", help="only the rows of this name")
    reproduce.add_argument(
        "--out", type=Path, metavar="DIR", help="keep the new run here, so that it can resume"
    )
    report.add_argument(
        "runs", type=Path, nargs="+", metavar="RUN", help="a run folder, or exported results"
    )
    compare.add_argument(
        "base", type=Path, metavar="BASE", help="the run or results of the model in use"
    )
    compare.add_argument("new", type=Path, metavar="NEW", help="those of the candidate")
    compare.add_argument(
        "--max-drop",
        type=float,
        default=1.0,
        metavar="POINTS",
        help="the fall to allow (default: 1)",
    )
    compare.add_argument(
        "--strict", action="store_true", help="also fail a larger fall that is not significant"
    )
    compare.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    for subparser in (report, compare):
        subparser.add_argument("--no-texts", action="store_true", help="leave the data's texts out")
    report.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: RUN/report, or leaderboard for several runs",
    )
    audit.add_argument("run", type=Path, help="a run folder")
    direction = audit.add_mutually_exclusive_group(required=True)
    direction.add_argument(
        "--export", type=Path, metavar="FILE", help="write a blind CSV sheet to label"
    )
    direction.add_argument(
        "--import", dest="labels", type=Path, metavar="FILE", help="read a filled one"
    )
    audit.add_argument("--size", type=int, default=200, metavar="N", help="export about N texts")
    mimic.add_argument(
        "files",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="rows of word1, word2 and score, or of word and category",
    )
    mimic.add_argument(
        "--backbone", default=Training.backbone, help="a hub name or folder (default: %(default)s)"
    )
    mimic.add_argument(
        "--mimic", choices=get_args(MimicKind), default=LOVE.mimic, help="(default: %(default)s)"
    )
    mimic.add_argument(
        "--epochs",
        type=int,
        default=LOVE.mimic_epochs,
        metavar="N",
        help="of the mimic's training (default: %(default)s)",
    )
    listing.add_argument("--json", action="store_true", help="print JSON")
    return parser
