"""Stored results are found by these keys. If one changes, every user's folder is recomputed."""

from dataclasses import replace
from pathlib import Path

from textsiege.bench.config.schema import parse_config
from textsiege.bench.data.classes import Classes
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import content_key, rows_key
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.planning.plan import make_plan
from textsiege.core.examples import Example

TABLES = {
    "data": {},
    "defenders": [
        *({"kind": kind, "ease_in": False} for kind in ("pgd", "freelb++", "tavat", "stabilizer")),
        {"kind": "love"},
    ],
    "attacks": [{"kind": kind} for kind in ("textfooler", "bert-attack", "deepwordbug")],
}
ROWS = [Example("id", "a text", 0)]
DATASET = Dataset("films", Classes(("no", "yes")), ROWS, ROWS, ROWS, ROWS, 0, ["text", "label"])
INPUTS = Inputs(
    parse_config(TABLES),
    "cpu",
    DATASET,
    ModelFiles(Path("folder"), "weights"),
    {},
    None,
    {"encoder": "weights"},
    {},
)


def cell_keys(**changes):
    return [cell.key for cell in make_plan(replace(INPUTS, **changes)).cells]


def test_keys_stay_the_same_between_releases():
    assert content_key("a text", 0) == "298cfb7550eb4c761b49"
    assert content_key(cell_keys()) == "574c76f2c42a1adc8dd4"


def test_contents_decide_a_key_and_places_do_not():
    assert cell_keys(backbone=ModelFiles(Path("moved"), "weights"), device="cuda") == cell_keys()
    for changes in (
        {"backbone": ModelFiles(Path("folder"), "other weights")},
        {"resource_keys": {"encoder": "other weights"}},
        {"dataset": replace(DATASET, train=ROWS * 2)},
        {"dataset": replace(DATASET, validation=ROWS * 2)},
        {"dataset": replace(DATASET, attack_field=1)},
    ):
        assert not set(cell_keys(**changes)) & set(cell_keys())


def test_the_key_of_many_rows_is_their_content_key():
    for count in (0, 1, 1_000, 2_001):
        rows = [Example(str(n), ("naïve", "pair"), n % 2) for n in range(count)]
        assert rows_key(rows) == content_key(
            [row[:3] for row in rows]
        )  # as released, with no spans


def test_rsmi_s_other_noise_changes_its_predictions_and_not_its_training():
    defenders = [{"kind": "rsmi"}, {"kind": "rsmi", "name": "other", "noise_on_device": True}]
    config = parse_config(TABLES | {"defenders": defenders})
    usual, other = make_plan(replace(INPUTS, config=config)).models
    assert usual.job.key == other.job.key
    assert usual.predictions != other.predictions
