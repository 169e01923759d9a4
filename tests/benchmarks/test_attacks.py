"""textsiege beside TextAttack and beside the bare forward passes, on the same searches."""

import os
from collections import defaultdict

import pytest

from support import contenders
from support.workloads import (
    BERT_BASE,
    DISTILBERT,
    FOUR_ATTACKS,
    SIX_DEFENDERS,
    SIX_LAYERS,
    Workload,
)
from textsiege.bench.devices import MAX_DEFAULT_WORKERS, cores

BASELINE = ("baseline",)
USUAL = ["textsiege", "floor", "tuned", "workers"]
LOW_PRECISION_ATTACKS = ("textbugger", "deepwordbug")
WORK = {
    # Padded to 512 tokens, TextAttack takes minutes for each example.
    "distilbert-shipped": (Workload(DISTILBERT, 3), ["textsiege", "tuned", "shipped"]),
    "distilbert": (Workload(DISTILBERT, 24), USUAL),
    "two-layers": (Workload(BASELINE, 48), USUAL),
    "six-defenders": (Workload(SIX_DEFENDERS, 48), USUAL),
    "fifty-six-layers": (
        Workload(BASELINE, 32, ("textfooler",), backbone=SIX_LAYERS, fifty_neighbours=True),
        [*USUAL, "again"],
    ),
    "fifty-six-defenders": (
        Workload(SIX_DEFENDERS, 32, ("textfooler",), fifty_neighbours=True),
        [*USUAL, "again"],
    ),
    "long-distilbert": (Workload(DISTILBERT, 2, ("textbugger",), long=True), USUAL[:3]),
    "long-two-layers": (Workload(BASELINE, 6, ("textfooler", "pwws"), long=True), USUAL),
    "rough-distilbert": (
        Workload(DISTILBERT, 100, LOW_PRECISION_ATTACKS, preset="li2021"),
        ["textsiege", "int8"],
    ),
    "rough-two-layers": (
        Workload(BASELINE, 300, ("deepwordbug",), preset="li2021"),
        ["textsiege", "int8", "bfloat16"],
    ),
    "gpu": (Workload(BASELINE, 512, backbone=BERT_BASE, device="cuda"), [*USUAL, "bfloat16"]),
    # These need no masked LM, and so run on a host that has only MiniLM.
    "minilm-on-gpu": (
        Workload(BASELINE, 40, FOUR_ATTACKS[:3], backbone=SIX_LAYERS, device="cuda"),
        ["textsiege", "floor", "tuned", "shipped"],
    ),
    "minilm-many-on-gpu": (
        Workload(BASELINE, 200, FOUR_ATTACKS[:3], backbone=SIX_LAYERS, device="cuda"),
        ["textsiege", "workers", "bfloat16"],
    ),
}
CASES = [
    pytest.param(name, contender, marks=[pytest.mark.cuda] * (work.device == "cuda"))
    for name, (work, own) in WORK.items()
    for contender in own
]


@pytest.fixture(scope="module")
def earlier():
    """What textsiege found and scored in each workload."""
    return defaultdict(dict)


def differences(work, found, expected):
    """Two texts that the victim reads alike tie, and a padded batch's rounding picks either."""
    victims = {model: stored.load("cpu") for model, stored in work.stored.items()}
    readers = {cell.key: victims[cell.model].read for cell in work.cells}
    for (cell, example), old in expected.items():
        new = found[cell, example]
        ours, theirs = (
            (outcome, text and readers[cell]([text]), queries)
            for outcome, text, queries in (old, new)
        )
        if ours != theirs:
            yield new, old


@pytest.mark.parametrize(("name", "contender"), CASES)
def test_attack(repeat, name, contender, timed, benchmark, earlier, tmp_path):
    work, notes = WORK[name][0].smaller(float(os.environ.get("SHARE", 1))), benchmark.extra_info
    ours = earlier[name]
    if contender != "textsiege" and not ours:
        pytest.skip("it is checked against textsiege's run, so select that too")
    many = min(cores(), MAX_DEFAULT_WORKERS)
    file = tmp_path / "cosines.sqlite"
    match contender:
        case "textsiege":
            ours |= {"passes": {}, "file": file}
            prepared = contenders.textsiege(work, notes, passes=ours["passes"], cosine_file=file)
        case "workers":
            prepared = contenders.textsiege(work, notes, many, cosine_file=file)
        case "again":  # with the cosines that the first run left
            prepared = contenders.textsiege(work, notes, many, cosine_file=ours["file"])
        case "int8" | "bfloat16":
            workers = many if work.device == "cuda" else 1
            prepared = contenders.textsiege(work, notes, workers, precision=contender)
        case "floor":
            prepared = contenders.floor(work, notes, ours["passes"])
        case _:
            prepared = contenders.textattack(work, notes, tuned=contender == "tuned")
    with prepared as run:
        found = timed(f"{name}, {work.size} examples", contender, run)

    if contender == "floor":
        assert 0 < notes["victim passes"] <= sum(each[2] for each in ours["found"].values())
        return
    expected = ours.setdefault("found", found)
    outcomes = [outcome for outcome, _, _ in found.values()]
    assert "success" in outcomes
    assert "error" not in outcomes
    notes["searches"] = len(found)
    changed = list(differences(work, found, expected))
    if contender in ("int8", "bfloat16"):
        notes["changed texts"] = sum(new[1] != old[1] for new, old in changed)
        notes["changed outcomes"] = sum(new[0] != old[0] for new, old in changed)
        changed = [(new, old) for new, old in changed if new[0] != "success"]
    if work.device == "cpu":
        assert changed == []
    else:  # where rounding depends on the batch, a near tie can go either way
        notes["differences"] = len(changed)
        assert len(changed) <= 0.02 * len(found)
