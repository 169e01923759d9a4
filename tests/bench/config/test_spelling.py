"""A config gives the same run however it was typed."""

import random
import re
from dataclasses import fields

import pytest

from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.loading import config_from_file
from textsiege.bench.config.validation import plain_word
from textsiege.core.errors import UsageError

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
    ("line", "message"),
    [
        ("sample = 50\nSample = 9", "are one key"),
        ('sample = "1,000"', "whole number"),
        ('sample = "1.000"', "whole number"),
        ('labels = "[a,b]"', "must be a list"),
        ("sample = \u00a0fifty", "line 6"),
    ],
)
def test_what_is_ambiguous_is_refused(line, message, loaded):
    with pytest.raises(UsageError, match=message):
        loaded(CLEAN.replace("sample = 50", line))


def test_a_plug_in_s_settings_keep_their_letter_case(loaded, tmp_path):
    (tmp_path / "cased_settings.py").write_text(PLUGIN)
    table = '[[Defenders]]\nKind = "cased_settings:Cased"\nk = 1\nK = 2\non = True\n'
    text = CLEAN.replace("defenders", "Defenders") + table
    method = loaded(text, "defenders.1.K=3").defenders[-1].method
    assert (method.k, method.K, method.on) == (1, 3, True)


def test_built_in_keys_and_kinds_are_told_apart_in_any_spelling():
    for kinds in KINDS.values():
        assert len(set(map(plain_word, kinds))) == len(kinds)
        keys = [key.name for kind in kinds.values() for key in fields(kind)]
        assert list(map(plain_word, keys)) == keys
