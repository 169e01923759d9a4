"""Defences that stand before a victim of any kind, and training from a checkpoint."""

import json

import pytest

from support.project import records, results
from support.reviews import TINY, reviews, write_reviews
from support.spam import SPLITS, chance, serving, write_config
from textsiege.bench.cli import main
from textsiege.defenders import normalise

FUNCTION = 'kind="filters:single"'


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(folder, attack):
    return results(folder / "out").query("attack == @attack").set_index("defender")


def test_normalise_before_a_function_and_a_server(tmp_path):
    with serving() as server:
        own = 'with=[{kind="normalise"}]'
        rows = f'{{name="bare",{FUNCTION}}},{{name="function",{FUNCTION},{own}}},'
        rows += f'{{name="server",kind="http",url="{server.url}",{own}}}'
        config = write_config(tmp_path, rows, attacks='{kind="disguise-all"}')
        assert main(["run", config, "--out", "out"]) == 0
    aua = figures(tmp_path, "disguise-all")["aua"]
    assert aua["bare"] == 0 and aua["function"] == aua["server"]
    for record in records(tmp_path / "out"):
        if record["defender"] != "bare" and record["adversarial"]:
            assert chance(normalise(record["adversarial"])) < 0.5
    assert not any("\u200b" in text for text in server.answered)
    assert main(["verify", "out", "--plugins", "."]) == 0


def test_windows_undo_padding_at_a_threshold_of_their_own(tmp_path):
    (tmp_path / "means.py").write_text(
        "from support.spam import SPAM_WORDS\n"
        "def share(texts):\n"
        "    return [sum(w in SPAM_WORDS for w in t.split()) / len(t.split()) for t in texts]\n"
    )
    rows = '{name="bare",kind="means:share"},'
    rows += '{name="windows",kind="means:share",with=[{kind="windows",words=4}]}'
    config = write_config(tmp_path, rows, "false_positive_rate = 0.05", '{kind="padding"}')
    assert main(["run", config, "--out", "out"]) == 0
    table = figures(tmp_path, "padding")
    assert table.loc["bare", "aua"] == 0 and table.loc["windows", "aua"] > 40
    # A negative has at most one loud word: of eight, or of a window's four.
    assert table["threshold"].tolist() == pytest.approx([1 / 8, 1 / 4], abs=1e-4)
    assert main(["verify", "out", "--plugins", "."]) == 0


def test_a_function_is_asked_no_more_than_max_queries(tmp_path):
    (tmp_path / "counted.py").write_text(
        "from support.spam import chance\n"
        "def single(texts):\n"
        "    print(len(texts), file=open('asked.txt', 'a'), flush=True)\n"
        "    return list(map(chance, texts))\n"
    )
    config = write_config(tmp_path, '{kind="counted:single",max_queries=900}')
    assert main(["run", config, "--out", "out"]) == 3
    assert len(SPLITS["test"]) < sum(map(int, (tmp_path / "asked.txt").read_text().split())) <= 900


def test_a_plug_in_that_asks_for_the_synonyms_is_flagged(tmp_path, victim_folder):
    (tmp_path / "lab.py").write_text(
        "from dataclasses import dataclass\n"
        "from textsiege.defenders import SynonymDefender\n"
        "@dataclass(frozen=True)\n"
        "class Swapping(SynonymDefender):\n"
        "    def train_step(self, step):\n"
        "        new = step.synonyms['film'][0]\n"
        "        step.on([text.replace('film', new) for text in step.texts]).loss().backward()\n"
    )
    write_reviews(tmp_path / "train.jsonl", reviews(40, seed=1))
    write_reviews(tmp_path / "test.jsonl", reviews(12, seed=2))
    (tmp_path / "lab.toml").write_text(
        f'defenders = ["lab:Swapping", {{kind="edit-training",checkpoint="{victim_folder}"}}]\n'
        'attacks = ["exhaustive"]\n[data]\ntrain = "train.jsonl"\ntest = "test.jsonl"\nsample = 3\n'
        f'[model]\nbackbone = "{TINY}"\nepochs = 1\n'
    )
    assert main(["run", "lab.toml", "--out", "out"]) == 0
    table = figures(tmp_path, "exhaustive")
    assert table["flags"].str.contains("saw-synonyms").all()
    assert table.loc["edit-training", "clean"] == 100  # which a backbone would not reach
    assert main(["verify", "out"]) == main(["export", "out"]) == main(["report", "results"]) == 0


def test_a_run_on_the_validation_split_never_scores_a_test_text(tmp_path, capsys):
    row = f"{{{FUNCTION},sweep={{threshold=[0.3,0.9]}}}}"
    config = write_config(tmp_path, row, data='split = "validation"')
    assert main(["run", config, "--out", "out"]) == 0
    printed = capsys.readouterr()
    assert {each["text"] for each in records(tmp_path / "out")} <= dict(SPLITS["validation"]).keys()
    assert (
        "best setting on validation data" in " ".join(printed.out.split())
        and "also" not in printed.err
    )
    assert json.loads((tmp_path / "out/manifest.json").read_text())["data"]["test_size"] == 140
