import json

import pytest

from textsiege.attackers.registry import ATTACKS, attack_from_settings, settings_table
from textsiege.attackers.threats import PRESETS, Threat


@pytest.mark.parametrize("kind", ATTACKS)
def test_an_attack_comes_back_from_its_stored_settings(kind):
    for preset in PRESETS:
        attack = ATTACKS[kind]().resolve(Threat(preset), "portable")
        stored = json.loads(json.dumps(settings_table(attack)))
        rebuilt = attack_from_settings(stored)
        assert isinstance(attack, type(rebuilt))
        assert (settings_table(rebuilt), rebuilt.edit_kinds) == (stored, attack.edit_kinds)


@pytest.mark.parametrize(
    ("kind", "keys", "title"),
    [
        ("textfooler", {}, "TextFooler"),
        ("bae", {"mode": "insert", "score": "margin"}, "BAE (insert, margin)"),
        ("label-only", {"level": "character"}, "Label-only (character)"),
        ("exhaustive", {"radius": 2}, "Exhaustive (2 words)"),
        (
            "exhaustive",
            {"level": "character", "operations": ("delete",)},
            "Exhaustive (1 character, delete)",
        ),
        ("disguise", {"tricks": ("case", "leet")}, "Disguise (leet, case)"),
    ],
)
def test_a_column_shows_each_departure_from_the_recipe(kind, keys, title):
    attack = ATTACKS[kind](**keys).resolve(Threat(), "portable")
    assert attack.column_title(attack.title) == title
