"""Stored results are found by these keys. If one changes, users' folders are computed again.

keys.json holds what the release of format 2 computed. Add to it, and never regenerate it.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from support.planned import ATTACK_CASES, DEFENDER_CASES, RUN_CASES, keys_of
from textsiege.attackers.registry import ATTACKS
from textsiege.bench.keys import content_key
from textsiege.bench.models.deployed import LanguageModel
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.models.servers import Servers
from textsiege.core.tasks.classification import Classification
from textsiege.core.text import digest
from textsiege.defenders.registry import DEFENDERS
from textsiege.defenders.victims.deployed import Http, Prompt, ZeroShot

RELEASED = json.loads(Path(__file__).with_name("keys.json").read_text())
CASES = DEFENDER_CASES | ATTACK_CASES | RUN_CASES


@pytest.mark.parametrize("case", RELEASED)
def test_a_config_gives_its_released_keys(case, tmp_path):
    assert keys_of(CASES[case], tmp_path) == RELEASED[case]


def test_every_built_in_kind_is_pinned():
    assert CASES.keys() == RELEASED.keys()
    assert DEFENDERS.keys() | ATTACKS.keys() <= RELEASED.keys() | {"http", "prompt", "zero-shot"}


def test_no_two_cases_share_their_keys():
    assert len(set(map(json.dumps, RELEASED.values()))) == len(RELEASED)


def test_an_example_s_id():
    assert content_key("a text", 0) == "298cfb7550eb4c761b49"


def test_the_keys_of_language_models_and_of_servers_answers(tmp_path):
    files = ModelFiles(tmp_path, "weights")
    prompt = Prompt(path="", template="{text}?", answers=["no", "yes"])
    keys = [LanguageModel(each, files, ["no", "yes"], "").key for each in (prompt, ZeroShot(""))]
    servers = Servers(None, False, Classification(("no", "yes")), ["no", "yes"], ["a text"])
    for each in (
        Http(url="http://host/", concurrency=9),
        replace(prompt, path=None, url="http://host/"),
    ):
        keys.append(servers.model(each, "", [], print).key)
    assert content_key(keys, digest("a text").hex()) == "6fee6a62feb6f75a256d"
