import math
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from support.made_up_runs import change, made_up_run, report_of
from support.paths import ROOT
from support.rules import Rule, settings_of, verdict
from textsiege.attackers import meaning_kept
from textsiege.attackers.resources.word_vectors import PUBLISHED_KEY, load_word_vectors
from textsiege.attackers.threats import MEANING_FLOOR
from textsiege.bench.config.loading import config_for_model
from textsiege.bench.resources import rated_edits
from textsiege.reports.grids import meaning_grid
from textsiege.reports.significance import meaning_adjusted_aua
from textsiege.tasks.data.word_lists import PUBLISHED_TABLES

TEXT = "The film is good and the story is clever."


def test_the_chance_is_the_logistic_of_the_two_features(tmp_path):
    (path := tmp_path / "vectors.txt").write_text(
        "good 1 0\nfine 0.8 0.6\nfilm 0 1\nmovie 0.6 0.8\n"
    )
    fitted = tomllib.loads((ROOT / "attackers/resources/meaning.toml").read_text())
    bias, of_distance, of_count = fitted["vectors"]
    logit = bias + of_distance * math.log(0.2 + 0.2 + 0.05) + of_count * math.log(2)
    pairs = [(TEXT, TEXT.replace("good", "Fine").replace("film", "movie")), (TEXT, TEXT)]
    assert meaning_kept(pairs, path) == pytest.approx([1 / (1 + math.exp(-logit)), 1])


def test_without_vectors_a_synonym_keeps_more_than_other_words_do():
    near, far = TEXT.replace("film", "movie"), "The carpet is loud and the river is clever."
    kept, lost = meaning_kept([(TEXT, near), (TEXT, far)])
    assert kept > 0.8 > 0.3 > lost and meaning_kept([]) == []


@pytest.mark.parametrize("kind", ["textfooler", "exhaustive", "label-only"])
def test_the_preset_counts_only_swaps_that_keep_the_meaning(kind, real_resources, tmp_path):
    (path := tmp_path / "vectors.txt").write_text("film 1 0\nmovie 0.9 0.436\ncarpet 0 1\n")
    resources = replace(real_resources, own_neighbours=load_word_vectors(path))

    def outcome(word, preset):
        victim = Rule(lambda text: [0, 1] if word in text else [1, 0])
        return verdict(victim, TEXT, settings_of(kind, preset), resources).outcome

    chances = meaning_kept(
        [(TEXT, TEXT.replace("film", word)) for word in ("carpet", "movie")], path
    )
    assert chances[0] < MEANING_FLOOR.threshold < chances[1]
    assert (outcome("carpet", "li2021"), outcome("carpet", "meaning")) == ("success", "failed")
    assert outcome("movie", "meaning") == "success"


def test_the_interval_keeps_the_estimate_s_own_error_however_large_the_sample():
    figures = meaning_adjusted_aua(100_000, 20_000, np.full(60_000, 0.5))
    assert (figures["meaning_kept"], figures["aua_meaning"]) == (50, 50)
    assert figures["aua_meaning_high"] - figures["aua_meaning_low"] > 15


@pytest.mark.parametrize(
    ("table", "estimated"),
    [
        (PUBLISHED_KEY, {"textfooler", "pwws"}),
        (PUBLISHED_TABLES["jia2019"].key, {"textfooler"}),
        ("", set()),
    ],
)
def test_only_the_edits_that_passed_the_check_get_an_estimate(table, estimated, real_resources):
    resources = replace(real_resources, rated_edits=rated_edits(table))
    victim = Rule(lambda text: [1, 0] if "film" in text else [0, 1])
    results = {
        kind: verdict(victim, TEXT, settings_of(kind, "li2021"), resources)
        for kind in ("textfooler", "pwws", "deepwordbug")
    }
    assert {each.outcome for each in results.values()} == {"success"}
    assert {kind for kind, each in results.items() if each.meaning_kept} == estimated


def test_the_preset_has_the_vectors_unless_another_table_is_named():
    def neighbours(*keys):
        return config_for_model("some/model", "test.csv", keys).resources.neighbours

    assert (neighbours(), neighbours("threat.preset=meaning")) == (None, "counter-fitted")
    assert neighbours("threat.preset=meaning", "resources.neighbours=jia2019") == "jia2019"


@pytest.mark.parametrize(("edits", "is_said"), [("neighbours", False), ("wordnet", True)])
def test_the_table_says_where_the_check_was_model_labelled(edits, is_said):
    run = made_up_run({"a": "FSS"}, edit=lambda m: m["attacks"][0]["settings"].update(edits=edits))
    change(run, "0-a", 1, 2, meaning_kept=0.5)
    grid = meaning_grid(report_of(run).results)
    assert grid.rows[0][1:4] == ["33.3", "50.0", "66.7"]
    assert ("model-labelled" in grid.caption) == is_said
