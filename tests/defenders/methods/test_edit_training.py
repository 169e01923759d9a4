import random

import numpy as np
import pytest
import torch

from support.reviews import SYNONYMS, reviews
from support.steps import new_classifier, new_step, take_gradient
from textsiege.defenders.methods.edit_training import AllowedEdits, EditTraining, _sites

TEXT = "the film is good and the story seems great"


def allowed(**changes):
    keys = {"synonyms": SYNONYMS, "stopwords": {"the"}, "attack_field": 0}
    return AllowedEdits(**keys | {"protected": {}, "names": {}, "harmless": []} | changes)


def edited(defender, classifier, texts, seed=0, **limits):
    step = new_step(classifier, texts, [1] * len(texts), context=allowed(**limits))
    gradients = step.gradient_at(step.zero_delta()).numpy()
    random.seed(seed)
    return defender.edited_texts(step, gradients)


def test_a_word_gets_the_synonym_with_the_highest_first_order_gain(pretrained):
    classifier, table = new_classifier(pretrained), {"good": ["great", "clever", "bad", "dull"]}
    kept = {TEXT: set(TEXT.split()) - {"good"}}
    [found] = edited(EditTraining(1, 0), classifier, [TEXT], synonyms=table, protected=kept)

    ids = classifier.tokenizer(TEXT, return_tensors="pt")["input_ids"]
    embeddings = classifier.table[ids].detach().requires_grad_()
    classifier.model(inputs_embeds=embeddings, labels=torch.tensor([1])).loss.backward()
    slope = embeddings.grad[0, 1 + TEXT.split().index("good")]
    rows = classifier.tokenizer.get_vocab()
    best = max(table["good"], key=lambda word: float(classifier.table[rows[word]].detach() @ slope))
    assert found == TEXT.replace("good", best)


@pytest.mark.parametrize("seed", range(8))
def test_protected_words_markers_and_the_other_text_of_a_pair_stay(seed, backbone):
    classifier, text = new_classifier(backbone), "the [E1] film [/E1] is good and the story is dull"
    limits = {"protected": {text: {"film", "dull"}}, "attack_field": 1}
    [(first, second)] = edited(EditTraining(9), classifier, [("a good plot", text)], seed, **limits)
    assert first == "a good plot" and second != text
    assert " [E1] film [/E1] " in second and second.endswith(" dull")


def test_a_name_gets_typos_and_no_synonym(pretrained):
    limits = {"names": {"good": {"good"}}, "synonyms": {"good": ["marvellous"]}}
    found = {
        edited(EditTraining(), new_classifier(pretrained), ["good"], n, **limits)[0]
        for n in range(9)
    }
    assert "marvellous" not in found and len(found) > 3


def test_a_detector_s_texts_are_sometimes_padded_with_negatives(pretrained):
    texts = [text for text, _ in reviews(40)]
    found = edited(EditTraining(), new_classifier(pretrained), texts, harmless=["SEE YOU SOON"])
    assert 4 < sum("SEE YOU SOON" in text for text in found) < 24


def test_with_no_edits_it_is_the_baseline(backbone):
    step = new_step(new_classifier(backbone), context=allowed())
    step.loss().backward()
    expected = take_gradient(step.classifier)
    EditTraining(edits=0).train_step(step)
    torch.testing.assert_close(take_gradient(step.classifier), expected)


def test_a_word_of_a_pair_s_second_text_has_its_own_gradient(backbone):
    classifier, text = new_classifier(backbone), "the film is good"
    step = new_step(classifier, [(text, text)], [1], context=allowed(attack_field=1))
    places = np.arange(step.batch.ids.shape[1], dtype=float).reshape(1, -1, 1)
    [sites] = _sites(step, [text], places)
    assert sites and all(site.gradient[0] / len(site.pieces) >= places.size // 2 for site in sites)
