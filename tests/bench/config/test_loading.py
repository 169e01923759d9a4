import json
import random
import re
from pathlib import Path

import pytest

from support.errors import refused
from support.paths import ROOT
from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.loading import (
    DEMO,
    config_for_model,
    config_from_file,
    config_from_tables,
)
from textsiege.bench.config.validation import config_fields, normalise_word
from textsiege.defenders.methods.adversarial_training import PGD
from textsiege.tasks.registry import TASKS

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


def test_a_misspelt_table_of_neighbours_is_not_taken_for_a_file(path):
    with refused("unreadable-file", 'Did you mean "counter-fitted"'):
        config_from_file(path, ["resources.neighbours=counterfitted"])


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


def test_with_a_source_only_further_training_files_are_paths(path):
    config = config_from_file(path, ['data={source="org/set", train=["train", "more.csv"]}'])
    assert (config.data.source, config.data.train) == ("org/set", "train")
    assert config.more_train == [str(Path("more.csv").resolve())]


def test_a_published_table_goes_by_its_name_unless_a_file_has_it(path):
    path.write_text(MINIMAL + '[resources]\nneighbours = "Jia2019"')
    assert config_from_file(path).resources.neighbours == "jia2019"
    (file := path.with_name("Jia2019")).touch()
    assert config_from_file(path).resources.neighbours == str(file)


def test_the_resolved_tables_give_the_same_config(path):
    overrides = ["defenders.0.with=[{kind='love'}]", "data.label_noise=0.1", "seeds=[2]"]
    tables = config_from_file(path, overrides).resolved()

    def without_nulls(table):
        return {key: value for key, value in table.items() if value is not None}

    given = json.loads(json.dumps(tables), object_hook=without_nulls)
    assert config_from_tables(given, path.parent).resolved() == tables


def test_attacks_that_nobody_named_follow_the_task():
    tagging = TASKS["tagging"]()
    found = config_for_model("org/model", "test.conll").with_task(tagging)
    assert [attack.scope for attack in found.attacks] == [None, "entity-typo", "entity-swap"]
    named = config_for_model("org/model", "test.conll", ["attacks=['null']"]).with_task(tagging)
    assert [attack.kind for attack in named.attacks] == ["null"]


@pytest.mark.parametrize(
    ("override", "code", "named"),
    [
        ("model.epoch=3", "unknown-key", 'mean "epochs"'),
        ("defender=1", "unknown-key", 'mean "defenders"'),
        ("defenders.0.stpes=3", "unknown-key", 'mean "steps"'),
        ("task.classes=[1]", "unknown-key", "task.classes"),
        ("data.group=id", "unknown-key", "[[test_sets]]"),
        ("attacks.0.kind=textfoler", "unknown-kind", 'mean "textfooler"'),
        ("attacks.0.kind=pgd", "unknown-kind", "[[defenders]]"),
        ("task.kind=clasification", "unknown-kind", 'mean "classification"'),
        ("threat.preset=stok", "unknown-choice", 'mean "stock"'),
        ("model.epochs=0", "out-of-range", "model.epochs"),
        ("threat.max_word_share=30", "out-of-range", "threat.max_word_share"),
        ("defenders.0.epsilon=0", "out-of-range", "defenders.0.epsilon"),
        ("data.label_noise=[0, 1]", "out-of-range", "data.label_noise.1"),
        ("seeds=[-1]", "out-of-range", "seeds.0"),
        ("model.epochs=true", "wrong-type", "model.epochs"),
        ("model.learning_rate=nan", "wrong-type", "model.learning_rate"),
        ("data.test=1.5", "wrong-type", "data.test"),
        ("data.test=''", "empty-value", "data.test"),
        ("defenders.0.kind=checkpoint", "missing-key", "defenders.0.path"),
        ("defenders.0.kind=[]", "missing-key", "defenders.0.kind"),
        ('attacks=[{kind="pwws"},{kind="pwws"}]', "name-taken", "attacks.1"),
        ("attacks.0.name=worst-case", "name-taken", "worst-case"),
        ("attacks=[]", "no-entries", "attacks"),
        ("attacks=['transfer']", "no-transfer-source", "transfer"),
        ("seeds=[1,1]", "bad-seeds", "seeds"),
        ("data=3", "not-a-table", "data"),
        ("task=[{}]", "not-a-table", "task"),
        ("defenders.love.steps=1", "bad-override", "love"),
        ("data.test.x=3", "bad-override", "data.test.x"),
        ("epochs", "bad-override", "KEY=VALUE"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(path, override, code, named):
    with refused(code, "run.toml or its options", named):
        config_from_file(path, [override])


CLEAN = """seeds = [3]
[data]
name = "True\u00a0“films”"  # it's True
test = "test.csv"
ignore_labels = [-1]
sample = 50
[model]
max_length = 64
learning_rate = 0.25
[threat]
preset = "li2021-code"
[[defenders]]
kind = "pgd"
sweep = { alpha = [1, 0.5] }
with = [{ kind = "label-smoothing" }]
[[attacks]]
kind = "pwws"
"""
KEY = r"\w+(?= =)|(?<=\[)[a-z]+(?=\])"
KEYWORD = r"pgd|pwws|li2021-code|label-smoothing"
CHANGES = {
    "capital keys": (KEY, lambda key: key[0].upper()),
    "hyphens in keys": (KEY, lambda key: key[0].replace("_", "-")),
    "capital keywords": (KEYWORD, lambda word: word[0].upper().replace("-", "_")),
    "a period": (r'(-code|pwws)"', r'\1."'),
    "wide letters": ("pwws", "\uff50\uff57\uff57\uff53"),
    "numbers in quotes": (r"(?<=[ \[])(50|64|0\.25|0\.5|3|1)\b", r'"\1"'),
    "a decimal comma": (r'"?0\.25"?', '"0,25"'),
    "one for a list": (r"\[(-1|3)\]", r"\1"),
    "one table for a list": (r"\[\[attacks\]\]", "[attacks]"),
    "curly quotes": ('"test.csv"', "“test.csv”"),
    "no-break spaces": (" = ", " =\u00a0"),
    "a code fence": (r"(?s)\A.*\Z", "```toml\n\\g<0>```\n"),
}
PLUGIN = """
from dataclasses import dataclass
from textsiege.defenders import Defender

@dataclass(frozen=True)
class Cased(Defender):
    k: int = 0
    K: int = 0
    on: bool = False

    def train_step(self, step):
        step.backward(step.loss())
"""


@pytest.fixture
def loaded(tmp_path):
    def load(text, *overrides):
        (tmp_path / "run.toml").write_text(text, "utf-8")
        return config_from_file(tmp_path / "run.toml", overrides)

    return load


@pytest.mark.parametrize("change", CHANGES)
def test_one_change_gives_the_clean_config(change, loaded):
    changed = re.sub(*CHANGES[change], CLEAN)
    assert changed != CLEAN
    config = loaded(changed)
    assert config == loaded(CLEAN)
    assert (config.data.name, config.checkpoint_length) == ("True\u00a0“films”", 64)
    assert config.defenders[0].name == "pgd with label-smoothing alpha=1"


@pytest.mark.parametrize("seed", range(10))
def test_any_mixture_of_changes_gives_the_clean_config(seed, loaded):
    changed = CLEAN
    for change in random.Random(seed).sample(list(CHANGES.values()), 6):
        changed = re.sub(*change, changed)
    assert loaded(changed) == loaded(CLEAN)


def test_an_override_replaces_a_key_in_any_spelling(loaded):
    overrides = [
        "Data.sample=7",
        "defenders.PGD.Steps=2",
        'attacks=["BERT_Attack"]',
        "data.name=2024",
    ]
    config = loaded(CLEAN.replace("sample", "SAMPLE"), *overrides)
    assert (config.data.sample, config.defenders[0].own_method.steps) == (7, 2)
    assert (config.attacks[0].kind, config.data.name) == ("bert-attack", "2024")


@pytest.mark.parametrize(
    ("line", "code", "named"),
    [
        ("sample = 50\nSample = 9", "duplicate-key", "data.Sample"),
        ('sample = "1,000"', "wrong-type", "data.sample"),
        ('sample = "1.000"', "wrong-type", "data.sample"),
        ('labels = "[a,b]"', "wrong-type", "data.labels"),
        ("sample = \u00a0fifty", "invalid-toml", "line 6"),
    ],
)
def test_what_is_ambiguous_is_refused(line, code, named, loaded):
    with refused(code, named):
        loaded(CLEAN.replace("sample = 50", line))


def test_a_plug_in_s_settings_keep_their_letter_case(loaded, tmp_path):
    (tmp_path / "cased_settings.py").write_text(PLUGIN)
    table = '[[Defenders]]\nKind = "cased_settings:Cased"\nk = 1\nK = 2\non = True\n'
    text = CLEAN.replace("defenders", "Defenders") + table
    method = loaded(text, "defenders.1.K=3").defenders[-1].method
    assert (method.k, method.K, method.on) == (1, 3, True)


def test_built_in_keys_and_kinds_are_told_apart_in_any_spelling():
    for kinds in KINDS.values():
        assert len(set(map(normalise_word, kinds))) == len(kinds)
        keys = [key for kind in kinds.values() for key in config_fields(kind)]
        assert list(map(normalise_word, keys)) == keys
