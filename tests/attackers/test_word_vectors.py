"""Word vectors as the source of neighbours, beside a brute-force search and plain TextAttack."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from support.errors import refused
from support.plain_textattack import Victim, plain_results
from support.reviews import reviews
from support.rules import attack_all, target
from textsiege.attackers.adapter.external_recipes import build_recipe
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.base import ResourceError
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.resources.word_vectors import load_word_vectors
from textsiege.attackers.threats import Threat
from textsiege.bench.config.schema import ResourceConfig
from textsiege.bench.display import Display
from textsiege.bench.resources import load_vectors

WORDS = sorted(
    {word for text, _ in reviews(200) for word in text.lower().split() if word.isalpha()}
)
WORDS += [f"word{letter}{other}" for letter in "abcdefghij" for other in "abcdefghij"]
# In six dimensions, about a third of the 50 nearest have a cosine of 0.5 or more.
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 6)).round(4)
TEXT = "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, VECTORS, strict=True))
NEAREST = cdist(VECTORS, VECTORS, "cosine").argsort(axis=1)[:, :51]
TARGETS = [target(text, label, seed) for seed, (text, label) in enumerate(reviews(8, seed=7))]


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "vectors.txt").write_text(TEXT)
    return load_word_vectors(tmp_path / "vectors.txt")


def plain_embedding():
    rows = {word: row for row, word in enumerate(WORDS)}
    return textattack.shared.WordEmbedding(VECTORS, rows, dict(enumerate(WORDS)), NEAREST)


def test_the_neighbours_are_the_fifty_nearest_in_order(vectors):
    assert dict(vectors) == {WORDS[own]: [WORDS[row] for row in rest] for own, *rest in NEAREST}


def test_the_key_is_of_the_contents_however_they_were_saved(vectors, tmp_path):
    with zipfile.ZipFile(tmp_path / "copy.zip", "w") as archive:
        archive.writestr("vectors.txt", TEXT)
        archive.writestr("__MACOSX/._vectors.txt", "")
    (tmp_path / "windows.txt").write_text(TEXT + "\n", "utf-8-sig", newline="\r\n")
    (tmp_path / "other.txt").write_text(TEXT.replace("1", "2", 1))
    names = ("copy.zip", "windows.txt", "vectors.txt", "other.txt")
    keys = [load_word_vectors(tmp_path / name).key for name in names]
    assert [key == vectors.key for key in keys] == [True, True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "good\n",
        "good 1 2\nbad 1\n",
        "good 1 x\n",
        "a 1 2\na 2 1\n",
        "a 0 0\n",
        "a" * 201 + " 1\n",
        None,
    ],
)
def test_a_bad_file_is_refused_under_its_key(text, tmp_path):
    if text is not None:
        (tmp_path / "bad.txt").write_text(text)
    with refused("cannot-load", "resources.vectors"):
        load_vectors(str(tmp_path / "bad.txt"), Display())


@pytest.mark.parametrize("kind", ["textfooler", "textbugger"])
def test_stock_matches_plain_textattack_on_the_same_vectors(
    kind, vectors, victim, victim_folder, resources
):
    resources = replace(resources, own_neighbours=vectors)

    def ours(given):
        settings = GREEDY_ATTACKS[kind]().resolve(Threat("stock"), given)
        found = sorted(attack_all(victim, TARGETS, settings, resources))
        return [(each.outcome, each.adversarial, each.queries) for _, each in found]

    found = ours(ResourceConfig(neighbours="counter-fitted").for_attacks)
    assert found == plain_results(
        kind, Victim(victim_folder), TARGETS, resources, plain_embedding()
    )
    assert any(outcome == "success" for outcome, _, _ in found)
    assert (found != ours("portable")) == (kind == "textfooler")  # which alone limits the cosine


def test_a_recipe_of_textattack_s_gets_them_as_its_embedding(vectors, resources):
    recipe = "textattack:IGAWang2019"
    with pytest.raises(ResourceError, match="counter-fitted"):
        build_recipe(recipe, resources)
    attack = build_recipe(recipe, replace(resources, own_neighbours=vectors))
    plain = textattack.transformations.WordSwapEmbedding(50, plain_embedding())
    word = WORDS[3].title()
    assert attack.transformation._get_replacement_words(word) == plain._get_replacement_words(word)
    [limit] = (each for each in attack.constraints if hasattr(each, "embedding"))
    assert limit.get_mse_dist(1, 2) == pytest.approx(((VECTORS[1] - VECTORS[2]) ** 2).sum())
