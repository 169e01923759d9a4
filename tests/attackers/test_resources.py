import os
import subprocess
import sys
from collections import defaultdict
from copy import copy

import numpy as np
import pytest
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from support.plain_textattack import sentence_transformer
from textsiege.attackers.adapter import resource_sets as resource_sets
from textsiege.attackers.base import ResourceError
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.resources.helper_models import MaskedLM
from textsiege.attackers.resources.wordnet import wordnet_neighbours
from textsiege.attackers.threats import Similarity, Threat


def test_the_encoder_agrees_with_sentence_transformers(real_resources):
    texts = ["A fine film.", "dull", "The plot wanders " * 120, "A fine movie!"]
    ours = np.stack(real_resources.encode(texts))
    ours /= np.linalg.norm(ours, axis=1, keepdims=True)
    np.testing.assert_allclose(ours, sentence_transformer("cpu").encode(texts), atol=1e-5)


def test_neighbours_keep_the_inflection_and_leave_out_antonyms():
    assert set(wordnet_neighbours("movies", 2)) == {"films", "pictures"}
    assert "purchased" in wordnet_neighbours("bought", 5)
    assert not {"respectablest", "beneficialest"} & set(wordnet_neighbours("best", 50))
    assert "larger" in wordnet_neighbours("bigger", 50)
    good = wordnet_neighbours("good", 50)
    assert len(good) == 50
    assert not {"good", "bad", "evil"} & set(good)
    assert wordnet_neighbours("qzxv", 50) == wordnet_neighbours("the", 50) == ()


def test_wordnet_offsets_survive_the_line_ends(resources):
    dog = resources.wordnet().synset("dog.n.01")
    assert (dog.offset(), dog.lemmas()[0].count()) == (2084071, 42)


def test_the_reference_set_never_falls_back(monkeypatch):
    monkeypatch.setattr(resource_sets, "find_spec", lambda name: None)
    with pytest.raises(ResourceError, match=r"textsiege\[reference\]"):
        resource_sets.ReferenceResources("cpu", None).check()


def test_a_model_without_a_language_head_is_refused(victim_folder):
    with pytest.raises(ResourceError, match="not a masked language model"):
        MaskedLM(victim_folder, "cpu")


@pytest.mark.long
def test_importing_textattack_is_silent_and_leaves_no_trace(tmp_path):
    program = (
        "import os, nltk, datasets, transformers\n"
        "nltk.download = None\n"
        "import textsiege.attackers.attack\n"
        "assert not {'TA_CACHE_DIR', 'HF_HOME'} & set(os.environ)\n"
    )
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.rglob("post_install_check_3"))


def test_li2021_adds_its_four_limits_to_the_recipe():
    settings = GREEDY_ATTACKS["bert-attack"]().resolve(Threat(), "reference")
    assert (settings.max_word_share, settings.candidates, settings.queries_per_word) == (
        0.3,
        50,
        50,
    )
    assert settings.similarities == (
        Similarity(0.840845057, "angular", 15, "previous"),
        Similarity(0.2),
    )
    assert GREEDY_ATTACKS["textfooler"]().resolve(Threat(), "reference").min_word_cosine is None
    assert GREEDY_ATTACKS["textbugger"]().resolve(Threat(), "portable").edits == "bugs"


def test_li2021_code_replaces_the_edits():
    edits = {
        k: r().resolve(Threat("li2021-code"), "portable").edits for k, r in GREEDY_ATTACKS.items()
    }
    assert (edits["textbugger"], edits["pwws"]) == ("neighbours", "neighbours")


def test_an_override_replaces_the_limit_even_when_looser():
    threat = Threat("stock", max_word_share=0.9, min_similarity=0.1)
    assert GREEDY_ATTACKS["bert-attack"]().resolve(threat, "portable").max_share_by_position is None
    [floor] = GREEDY_ATTACKS["textfooler"]().resolve(threat, "portable").similarities
    assert floor.threshold == 0.1


@pytest.mark.long
def test_the_index_of_wordnet_is_the_one_that_nltk_parses(resources):
    wordnet = resources.wordnet()
    plain = copy(wordnet)
    plain._lemma_pos_offset_map = defaultdict(dict)
    WordNetCorpusReader._load_lemma_pos_offset_map(plain)
    assert dict(wordnet._lemma_pos_offset_map) == plain._lemma_pos_offset_map
    assert wordnet.synsets("qzxv") == wordnet.lemmas("qzxv") == []
