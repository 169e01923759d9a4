"""Stored results are found by these keys. If one changes, users' folders are computed again.

keys.json holds what the release of format 2 computed. Add to it, and never regenerate it.
"""

import json
from pathlib import Path

import pytest

from support.planned import ATTACK_CASES, DEFENDER_CASES, RUN_CASES, keys_of
from textsiege.attackers.registry import ATTACKS
from textsiege.bench.keys import content_key
from textsiege.defenders.registry import DEFENDERS

RELEASED = json.loads(Path(__file__).with_name("keys.json").read_text())
CASES = DEFENDER_CASES | ATTACK_CASES | RUN_CASES


@pytest.mark.parametrize("case", RELEASED)
def test_a_config_gives_its_released_keys(case, tmp_path):
    assert keys_of(CASES[case], tmp_path) == RELEASED[case]


def test_every_built_in_kind_is_pinned():
    assert CASES.keys() == RELEASED.keys()
    assert DEFENDERS.keys() | ATTACKS.keys() <= RELEASED.keys()


def test_no_two_cases_share_their_keys():
    assert len(set(map(json.dumps, RELEASED.values()))) == len(RELEASED)


def test_an_example_s_id():
    assert content_key("a text", 0) == "298cfb7550eb4c761b49"
