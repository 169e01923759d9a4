from pathlib import Path

import pytest

from support.paths import ROOT
from textsiege.bench.config.loading import DEMO, config_from_file
from textsiege.core.errors import UsageError
from textsiege.defenders.methods.pgd import PGD

EXAMPLES = sorted([*ROOT.glob("examples/*.toml"), *ROOT.glob("studies/*/*.toml")])
MINIMAL = """
[data]
train = "train.csv"
test = "test.csv"
[[defenders]]
kind = "pgd"
[[attacks]]
kind = "pwws"
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "run.toml").write_text(MINIMAL)
    return tmp_path / "run.toml"


@pytest.mark.parametrize("shipped", [DEMO, *EXAMPLES], ids=lambda path: path.name)
def test_shipped_configs_are_valid(shipped):
    assert config_from_file(shipped).attacks


def test_defaults(path):
    config = config_from_file(path)
    assert (config.seeds, config.threat.preset, config.data.sample) == ([0], "li2021", 1000)
    assert config.defenders[0].method == PGD(steps=5, alpha=0.03, sigma=0.05, epsilon=None)


def test_overrides_reach_entries_by_name_or_number(path):
    overrides = [
        "defenders.pgd.steps=2",
        "defenders.0.alpha=1",
        "threat.preset=stock",
        "seeds=[1,2]",
    ]
    config = config_from_file(path, overrides)
    assert (config.defenders[0].method, config.threat.preset) == (PGD(2, 1.0), "stock")
    assert config.seeds == [1, 2]


def test_paths_start_from_the_file_or_from_the_working_folder(path, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    data = config_from_file(path, ["data.test=mine.csv"]).data
    assert Path(data.train) == tmp_path / "train.csv"
    assert Path(data.test) == tmp_path / "elsewhere" / "mine.csv"


@pytest.mark.parametrize(
    ("overrides", "runs"),
    [
        ([], ["a", "b"]),
        (['defenders.0.sweep.run=["c", "d"]'], ["elsewhere/c", "elsewhere/d"]),
        (['defenders.0.sweep={run=["c"]}'], ["elsewhere/c"]),
        (["defenders.0.sweep.run.1=d"], ["a", "elsewhere/d"]),
    ],
)
def test_swept_paths_start_from_where_they_were_written(overrides, runs, path, monkeypatch):
    path.write_text(MINIMAL.replace('"pgd"', '"stabilizer-transfer"\nsweep.run = ["a", "b"]'))
    (path.parent / "elsewhere").mkdir()
    monkeypatch.chdir(path.parent / "elsewhere")
    defenders = config_from_file(path, overrides).defenders
    assert [Path(entry.method.run) for entry in defenders] == [path.parent / run for run in runs]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.epoch=3", 'Did you mean "epochs"'),
        ("defender=1", 'Did you mean "defenders"'),
        ("defenders.0.stpes=3", 'Did you mean "steps"'),
        ("attacks.0.kind=textfoler", 'Did you mean "textfooler"'),
        ("threat.preset=stok", 'Did you mean "stock"'),
        ("task.kind=clasification", 'Did you mean "classification"'),
        ("task.classes=[1]", 'unknown key "task.classes"'),
        ("model.epochs=0", "at least 1"),
        ("model.epochs=true", "whole number"),
        ("model.learning_rate=nan", "must be a number"),
        ("threat.max_word_share=30", "at most 1"),
        ("defenders.0.epsilon=0", "above 0"),
        ("defenders.0.kind=checkpoint", "path is missing"),
        ("defenders.love.steps=1", 'no entry is called "love"'),
        ('attacks=[{kind="pwws"},{kind="pwws"}]', "is taken"),
        ("attacks.0.name=worst-case", "is taken"),
        ("attacks=[]", "at least one"),
        ("seeds=[1,1]", "different"),
        ("data=3", "must be a table"),
        ("data.test.x=3", "no table"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_mistake_names_the_file_and_the_remedy(path, override, message):
    with pytest.raises(UsageError, match=f"run.toml or its options: .*{message}"):
        config_from_file(path, [override])
