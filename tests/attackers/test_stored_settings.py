import json

import pytest

from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.stored_settings import settings_from, settings_table
from textsiege.attackers.threats import PRESETS, Threat


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("kind", ATTACKS)
def test_settings_come_back_from_their_flat_form(kind, preset):
    settings = ATTACKS[kind]().settings(Threat(preset), "portable")
    assert settings_from(json.loads(json.dumps(settings_table(settings)))) == settings
