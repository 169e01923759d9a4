"""The defenders that need something from the run: joined ones, attacks, synonyms and modules."""

import json
import re
import shutil
from itertools import zip_longest
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from support.errors import refused
from support.project import TEST_ROWS, results, stored
from support.reviews import SYNONYMS, TINY, reviews, write_reviews
from textsiege.attackers.registry import ATTACKS
from textsiege.bench import UsageError, run
from textsiege.bench.cli import main
from textsiege.bench.config.schema import parse_config
from textsiege.bench.describe import Leakage
from textsiege.bench.training.artifacts import examples_to_attack
from textsiege.core.examples import Example
from textsiege.defenders import model_io as io
from textsiege.defenders.methods import smoothing
from textsiege.defenders.methods.ada import AdversarialTexts
from textsiege.defenders.methods.love_training import train_mimic
from textsiege.defenders.methods.smoothing import certified_radius
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.dataset import Dataset, Provenance
from textsiege.tasks.defender_kinds import DEFENDERS

NEIGHBOURS = SYNONYMS | {
    "funny": ["bad"],
    "clever": ["bad"],
    "clumsy": ["great"],
    "awful": ["good"],
}
FEW_DRAWS = {"draws": 5, "search_draws": 2}
ROWS = [
    {"kind": "baseline"},
    {"kind": "ada", "share": 0.25},
    {"kind": "mixada", "share": 0.25},
    {"kind": "ada", "name": "no texts", "share": 0},
    {"kind": "stabilizer", "steps": 1},
    {"kind": "dne", "steps": 1, **FEW_DRAWS},
    {"kind": "ascc", "steps": 1, "synonyms": "other.jsonl"},
    {"kind": "rsmi", **FEW_DRAWS},
    {"kind": "fgm", "with": [{"kind": "safer", **FEW_DRAWS}, {"kind": "temperature"}]},
    {"kind": "ranmask", "mask_rate": 0.8, "certify": True, **FEW_DRAWS},
]
JOINED = "fgm with safer and temperature"


def write_synonyms(path, table):
    rows = ({"word": word, "neighbors": others} for word, others in table.items())
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def config(defenders=ROWS, **changes):
    return {
        "data": {"train": "train.jsonl", "test": "test.jsonl", "sample": 3},
        "model": {"backbone": TINY, "epochs": 2, "batch_size": 8, "learning_rate": 5e-4},
        "resources": {"neighbours": "neighbours.jsonl"},
        "defenders": defenders,
        "attacks": [{"kind": "textfooler"}, {"kind": "deepwordbug"}],
    } | changes


@pytest.fixture(scope="module", autouse=True)
def cheap_certificates():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smoothing, "CERTIFICATE_DRAWS", 100)
        yield


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defences")
    write_reviews(folder / "train.jsonl", [*reviews(80, seed=6), *TEST_ROWS[5:]])
    write_reviews(folder / "test.jsonl", TEST_ROWS)
    write_synonyms(folder / "neighbours.jsonl", NEIGHBOURS)
    write_synonyms(folder / "other.jsonl", {"cast": ["actors"], "plot": ["story"]})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run(config(), out="run")
    return folder


@pytest.fixture
def folder(first, tmp_path, monkeypatch):
    monkeypatch.chdir(first)
    return shutil.copytree(first / "run", tmp_path / "run")


def model_folder(folder, name):
    models = json.loads((folder / "manifest.json").read_text())["models"]
    [model] = [each for each in models if each["defender"] == name]
    return folder / "models" / model.get("folder", model["key"])


@pytest.mark.long
def test_every_row_finishes_verifies_and_is_not_computed_again(folder):
    assert (results(folder)[["error", "n"]] == [0, 3]).all(axis=None)
    assert "crashed" not in "".join(results(folder)["flags"])
    before = stored(folder, "models", "records", "predictions", "certificates")
    run(config(), out=folder)
    assert stored(folder, "models", "records", "predictions", "certificates") == before
    assert main(["verify", str(folder)]) == 0


@pytest.mark.long
def test_shared_work_is_done_once(folder):
    made = [{file.name for file in each.iterdir()} for each in (folder / "models").iterdir()]
    assert sum("adversarial_texts.json" in names for names in made) == 2  # one for each share
    assert sum(names == {"synonym_table.json", "training.json"} for names in made) == 3
    assert len(made) == len(ROWS) + 5  # so there is one baseline


@pytest.mark.long
def test_ada_s_texts_are_training_texts_that_fool_the_baseline(folder):
    files = (folder / "models").glob("*/adversarial_texts.json")
    texts, labels = zip(*max((json.loads(f.read_text()) for f in files), key=len), strict=True)
    predicted = io.load(model_folder(folder, "baseline")).logits(texts).argmax(axis=1)
    assert (predicted != labels).all()
    for text, label in zip(texts, labels, strict=True):
        assert any(is_a_swap_of(own, text) for own, n in reviews(80, seed=6) if n == label)


def is_a_swap_of(original, text):
    pairs = zip_longest(*(re.findall(r"\w+", each) for each in (original, text)))
    return all(new in (old, *NEIGHBOURS.get(old, ())) for old, new in pairs)


def test_ada_attacks_no_text_that_is_held_out():
    train = [Example(str(n), f"this is training text {n}", 0) for n in range(8)]
    data = Dataset("", None, train, train[:1], train[1:2], [], 0, [], Classification())
    assert examples_to_attack(AdversarialTexts("pwws", 0.5), data) == train[2:6]


@pytest.mark.long
def test_with_no_texts_ada_is_the_baseline_and_says_so(folder):
    weights = (
        load_file(model_folder(folder, n) / "model.safetensors") for n in ("no texts", "baseline")
    )
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    idle = results(folder).query("flags.str.contains('idle')")
    assert set(idle["defender"][idle["strength"] == ""]) == {"no texts"}


@pytest.mark.long
def test_the_report_says_who_has_seen_an_attack(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    assert main(["report", str(folder), str(other), "--out", str(tmp_path / "board/report")]) == 0
    for place in (folder, tmp_path / "board"):
        cells = results(place).query("attack != 'worst-case'")
        assert {
            (row.defender, row.attack, flag)
            for row in cells.itertuples()
            for flag in row.flags.split(";")
            if flag.startswith("saw-")
        } == {
            *((name, "textfooler", "saw-attack") for name in ("ada", "mixada", "no texts")),
            *((name, "textfooler", "saw-synonyms") for name in ("dne", JOINED)),
        }
        text = (place / "report/results.md").read_text()
        assert "about 0% of its synonyms" in text
        assert "with safer (draws 5" in text


@pytest.mark.long
def test_a_copy_of_the_attacks_table_is_known_for_one(folder, tmp_path):
    copy = shutil.copy("neighbours.jsonl", tmp_path / "mine.jsonl")
    found = run(config([{"kind": "ascc", "steps": 0, "synonyms": copy}]), out=folder)
    assert "saw-synonyms" in found.table["flags"][0]


@pytest.mark.plots
@pytest.mark.long
def test_certified_accuracy_is_the_share_of_certificates_at_each_radius(folder):
    [file] = (folder / "certificates").iterdir()
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    for row in rows:
        assert row["radius"] == certified_radius(row["votes"], 100, row["words"], row["kept"])
    # So small a model certifies next to nothing, which any table of zeros would match.
    by_hand = (row | {"radius": radius} for row, radius in zip(rows, (2, None, 0), strict=True))
    file.write_text("".join(json.dumps(row) + "\n" for row in by_hand))
    assert main(["report", str(folder)]) == 0
    table = pd.read_csv(folder / "report/certified.csv")
    assert table["radius"].tolist() == [0, 1, 2, 3]
    assert table["accuracy"].tolist() == pytest.approx([200 / 3, 100 / 3, 100 / 3, 0], abs=1e-3)
    assert "Radius 0" in (folder / "report/index.html").read_text()
    assert (folder / "report/certified_accuracy.png").exists()


@pytest.mark.long
def test_other_orders_places_and_rules_reuse_the_stored_model(folder, tmp_path):
    before = stored(folder, "models")
    rows = [
        {"kind": "temperature", "with": [{"kind": "safer", "draws": 3}, {"kind": "fgm"}]},
        {"kind": "ascc", "steps": 1, "synonyms": shutil.copy("other.jsonl", tmp_path)},
        {"kind": "baseline", "with": [{"kind": "ranmask", "mask_rate": 0.8, **FEW_DRAWS}]},
    ]
    run(config(rows, attacks=[{"kind": "null", "tries": 0}]), out=folder)
    assert stored(folder, "models") == before


@pytest.mark.long
def test_a_module_attaches_to_the_baseline_of_other_data(folder, tmp_path):
    data = {"train": write_reviews(tmp_path / "t.jsonl", reviews(40, seed=9)), "test": "test.jsonl"}
    rows = [{"kind": "baseline"}, {"kind": "stabilizer-transfer", "run": folder}]
    moved = config(rows, data=data | {"sample": 2}, seeds=[3])
    second = run(moved, out=tmp_path / "second").folder
    joined = io.load(model_folder(second, "stabilizer-transfer"))
    assert torch.equal(joined.prefix(), io.load(model_folder(folder, "stabilizer")).prefix())
    assert torch.equal(joined.table, io.load(model_folder(second, "baseline")).table)
    with refused("transfer-other-backbone"):
        run(moved | {"model": moved["model"] | {"layers": 1}}, out=tmp_path / "third")
    rows[1]["run"] = second
    with refused("transfer-no-stabilizer", second):
        run(moved, out=tmp_path / "third")
    rows[1]["run"] = tmp_path / "absent"
    with refused("transfer-run-missing", "absent"):
        run(moved, out=tmp_path / "third")


@pytest.mark.parametrize("kind", ["love", "ngrams"])
def test_one_mimic_serves_two_data_sets_and_its_scores(
    kind, backbones, tmp_path, monkeypatch, capsys
):
    trained = []
    monkeypatch.setattr(
        "textsiege.bench.training.artifacts.train_mimic",
        lambda *given, **named: trained.append(1) or train_mimic(*given, **named),
    )
    for seed in (1, 2):
        file = write_reviews(tmp_path / f"{seed}.jsonl", reviews(20, seed))
        tables = {
            "data": {"train": file, "test": file, "sample": 1},
            "model": {"backbone": backbones["bert"], "epochs": 1, "max_length": 64},
            "defenders": [
                {
                    "kind": "love",
                    "mimic": kind,
                    "words": "rare",
                    "with": [{"kind": "freelb++", "steps": 2}],
                }
            ],
            "attacks": [{"kind": "typos"}],
        }
        assert "saw-attack" in run(tables, out=tmp_path / f"run{seed}").table["flags"][0]
    (tmp_path / "pairs.csv").write_text(
        "Word1;Word2;Score\nfilm;Film;9,5\n\ngood;bad;1\ncast;x;0\n"
    )
    options = "--backbone", str(backbones["bert"]), "--mimic", kind
    assert main(["mimic", str(tmp_path / "pairs.csv"), *options]) == 0
    assert "| pairs " in capsys.readouterr().out
    assert len(trained) == 1


@pytest.mark.long
def test_the_dry_run_can_time_every_kind(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("textsiege.bench.training.builder.SECONDS_TO_TIME", 0)
    lines = ["[data]", 'train = "train.jsonl"', 'test = "test.jsonl"', "[model]"]
    lines += [f'backbone = "{TINY}"', "[resources]", 'neighbours = "neighbours.jsonl"']
    lines += ["[[attacks]]", 'kind = "null"']
    for kind in ("mixada", "dne", "safer", "rsmi", "freeat", "ranmask"):
        lines += ["[[defenders]]", f'kind = "{kind}"']
    for name in ("train.jsonl", "test.jsonl", "neighbours.jsonl"):
        shutil.copy(name, tmp_path)
    (tmp_path / "a.toml").write_text("\n".join([*lines, "certify = true"]))
    assert main(["run", str(tmp_path / "a.toml"), "--dry-run"]) == 0
    said = capsys.readouterr().out
    assert said.count("to train, about") == 6
    assert "To do: 8 trainings" in said


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"kind": "pgd", "with": [{"kind": "freelb"}]}, "its own way to train"),
        ({"kind": "love", "with": [{"kind": "mixada"}, {"kind": "fgm"}]}, "its own way to train"),
        ({"kind": "safer", "with": [{"kind": "ranmask"}]}, "its own rule for a prediction"),
        ({"kind": "love", "with": [{"kind": "LOVE"}]}, "the same method"),
        ({"kind": "ascc", "with": [{"kind": "safer"}]}, "one table of synonyms"),
        ({"kind": "ada", "with": [{"kind": "mixada"}]}, "already includes ADA"),
        ({"kind": "love", "with": [{"kind": "stabilizer"}]}, "freezes the baseline"),
        ({"kind": "stabilizer", "with": [{"kind": "flooding"}]}, "flooding reverses"),
        ({"kind": "stabilizer-transfer", "run": "a", "with": [{"kind": "fgm"}]}, "not trained"),
        ({"kind": "checkpoint", "path": "a", "with": [{"kind": "love"}]}, "already trained"),
        ({"kind": "pgd", "with": [{"kind": "checkpoint", "path": "a"}]}, "already trained"),
        ({"kind": "pgd", "with": ["love"]}, "must list tables"),
        ({"kind": "pgd", "with": [{"kind": "lvoe"}]}, 'Did you mean "love"'),
        ({"kind": "pgd", "with": [{"kind": "flooding", "levl": 1}]}, "with.0.levl"),
        ({"kind": "label-smoothing", "amount": 1}, "must be below 1"),
        ({"kind": "ada", "attack": "typos"}, 'attack cannot be "typos"'),
        ({"kind": "ranmask", "certify": True, "rule": "mean"}, "is for a vote"),
    ],
    ids=str,
)
def test_a_defender_that_makes_no_sense_is_refused_with_the_reason(table, reason):
    with pytest.raises(UsageError, match=reason):
        parse_config(config([table]))


def test_transfer_takes_its_texts_from_the_plain_baseline():
    rows = [{"kind": "baseline", "with": [{"kind": "pgd"}]}, {"kind": "baseline"}]
    parsed = parse_config(config(rows) | {"attacks": [{"kind": "pwws"}, {"kind": "transfer"}]})
    assert parsed.transfer_source(parsed.attacks[1]) == "baseline"


@pytest.mark.parametrize(
    ("made_by", "attack", "flags"),
    [
        ("textbugger", "deepwordbug", ["saw-attack"]),
        ("textbugger", "textfooler", ["saw-attack"]),
        ("bae", "bert-attack", ["saw-attack"]),
        ("deepwordbug", "standard", ["saw-attack"]),
        ("pwws", "textfooler", ["saw-synonyms"]),
        ("textfooler", "charmer", []),
    ],
)
def test_attacks_that_share_edits_count_as_seen(made_by, attack, flags):
    parsed = parse_config(config([{"kind": "ada", "attack": made_by}], resources={}))
    settings = ATTACKS[attack]().resolve(parsed.threat, "portable")
    leakage = Leakage(
        parsed.defenders[0],
        SimpleNamespace(
            config=parsed,
            dataset=SimpleNamespace(provenance=Provenance()),
            victims={"ada": SimpleNamespace(folders=())},
        ),
    )
    assert leakage.flags(settings) == flags


@pytest.mark.long
def test_ada_fails_rather_than_train_on_what_a_broken_attack_left(folder):
    found = run(config([{"kind": "ada", "share": 0.1}], timeout=1e-9), out=folder)
    assert "crashed" in found.table["flags"][0]
    assert "searches for training texts" in (folder / "report/results.md").read_text()


def test_every_resolved_defender_parses_to_itself():
    rows = [
        {"kind": kind}
        for kind in DEFENDERS
        if kind not in ("checkpoint", "stabilizer-transfer", "http", "prompt", "zero-shot")
    ]
    first = parse_config(config([*rows, {"kind": "love", "with": [{"kind": "pgd"}]}]))
    tables = [
        {key: value for key, value in each.items() if value is not None}
        for each in json.loads(json.dumps(first.resolved()))["defenders"]
    ]
    again = parse_config(config(tables))
    assert [each.method for each in again.defenders] == [each.method for each in first.defenders]
    assert again.resolved() == first.resolved()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("cat,dog,7\nsun,moon,5\ntea,car,1\n", "Name its columns word1"),
        ("Word 1,Word 2,Mean\na,b,7\nc,d,5\ne,f,1\n", "has the columns mean, word1, word2"),
        ("word1,word2,score\na,b,7\nc,d,high\ne,f,1\n", 'has the score "high"'),
        ("word,category\na,x\nb,x\nc,x\n", "one category for all"),
    ],
)
def test_a_bad_word_set_is_refused_with_the_cause(text, fault, tmp_path, capsys):
    (tmp_path / "words.csv").write_text(text)
    assert main(["mimic", str(tmp_path / "words.csv")]) == 2
    assert fault in capsys.readouterr().err
