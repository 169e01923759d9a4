"""Run data written by hand, for testing reports without a model."""

import msgspec

from textsiege.core.manifest import Manifest
from textsiege.core.records import Prediction, Record
from textsiege.reports.board_report import Report
from textsiege.reports.boards import make_boards
from textsiege.reports.latex import latex_files
from textsiege.reports.predictions import prediction_table
from textsiege.reports.run_data import RunData
from textsiege.tasks.registry import task_from

OUTCOMES = {"U": "skipped", "S": "success", "F": "failed", "E": "error"}


def report_of(*runs):
    [board] = make_boards(runs)
    return Report(board)


def latex(report):
    return "\n".join(text for _, text in latex_files(report, ""))


def change(run, cell, *examples, **fields):
    """Change some fields of these examples' records, or of all the cell's."""
    records = run.records[cell]
    for example in map(str, examples or records):
        records[example] = msgspec.structs.replace(records[example], **fields)


def predictions(task, pairs):
    """A table from (label, prediction) pairs."""
    return prediction_table((Prediction(str(n), *pair) for n, pair in enumerate(pairs)), task)


def made_up_record(index, letter):
    is_success = letter == "S"
    return Record(
        outcome=OUTCOMES[letter],
        prediction=int(letter in "US"),
        queries=10 * (index + 1),
        queries_to_success=10 * (index + 1) if is_success else None,
        example=str(index),
        text="-a film",
        label=0,
        adversarial="-a flim" if is_success else None,
        similarity=0.9 if is_success else None,
        words=8,
        edits=[(0, "a", "b")] * 2,
    )


def made_up_run(*seeds, name="base", wrong=500, edit=None):
    """Each seed maps an attack to one letter an example; "." is not yet attacked. All have class 0.

    `edit` may change the manifest, as a dictionary.
    """
    size = len(next(iter(seeds[0].values())))
    cells, records = [], {}
    for seed, attacks in enumerate(seeds):
        for attack, letters in attacks.items():
            key = f"{seed}-{attack}"
            cells.append({"key": key, "defender": name, "seed": seed, "attack": attack})
            records[key] = {
                str(index): made_up_record(index, letter)
                for index, letter in enumerate(letters)
                if letter != "."
            }
    manifest = {
        "config": {
            "seeds": list(range(len(seeds))),
            "model": {
                "epochs": 1,
                "learning_rate": 0.001,
                "batch_size": 8,
                "backbone": "some/bert",
            },
            "threat": {"preset": "li2021", "max_word_share": 0.1, "max_candidates": None},
            "resources": {"set": "portable"},
            "data": {"test": "/home/someone/films.csv"},
            "defenders": [{"name": name, "kind": "pgd", "steps": 5}],
            "attacks": [{"name": attack, "kind": attack} for attack in seeds[0]],
        },
        "data": {
            "name": "films",
            "sample": [str(index) for index in range(size)],
            "classes": ["bad", "good"],
            "test_size": 2000,
            "train_size": 50,
            "keys": {"test": "films"},
            "attack_field": "text",
        },
        "backbone": "some/bert",
        "resources": {
            "set": "portable",
            "names": {"word candidates": "WordNet"},
            "keys": {"stopwords": "ours"},
        },
        "revisions": {"attacks": 1, "training": 1},
        "device": "cpu",
        "versions": {"textsiege": "0"},
        "earlier_environments": [],
        "defenders": [{"name": name, "caveat": "", "note": "", "settings": {"steps": 5}}],
        "attacks": [
            {"name": attack, "title": attack.title(), "settings": {}, "resources": ["stopwords"]}
            for attack in seeds[0]
        ],
        "models": [
            {"defender": name, "seed": s, "key": name, "predictions": "p"}
            for s in range(len(seeds))
        ],
        "cells": cells,
    }
    if edit:
        edit(manifest)
    typed = msgspec.convert(manifest, Manifest)
    task = task_from(typed.config.get("task", {}), typed.data.classes)
    clean = predictions(task, ((n % 2, n % 2 ^ (n < wrong)) for n in range(2000)))
    return RunData(typed, records, {"p": clean}, task=task)
