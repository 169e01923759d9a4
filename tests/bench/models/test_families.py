"""Each common family scores as it does in plain transformers, on one text at a time."""

import json

import numpy as np
import pytest
import torch

from support.checkpoint_runs import assert_close, rows_of, run_model, stored_logits
from support.project import records, results
from support.tiny_classifiers import (
    BARE,
    ENDS,
    FAMILIES,
    LIMIT,
    PAIRS,
    TEXTS,
    new_pair,
    new_tokenizer,
    plain_logits,
    saved,
)
from textsiege import bench
from textsiege.bench.specs.in_memory import as_function
from textsiege.defenders import model_io as io
from textsiege.victims.transformer.precision import Int8Linear, check_int8, low_precision_copy

SHOWN = ["example", "outcome", "adversarial", "queries"]


def state_of(model, tokenizer):
    return json.dumps(
        [
            [weights.tolist() for weights in model.parameters()],
            [(part.training, len(part._forward_hooks)) for part in model.modules()],
            model.config.to_dict(),
            tokenizer.backend_tokenizer.to_str(),
            [tokenizer.special_tokens_map, tokenizer.padding_side, tokenizer.model_max_length],
        ]
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_a_folder_and_a_model_in_memory_score_as_in_transformers(family, tmp_path):
    model, tokenizer = new_pair(family)
    folder = saved(tmp_path / "model", model, tokenizer)
    texts, pairs = (plain_logits(model, tokenizer, each) for each in (TEXTS, PAIRS))
    assert len(np.unique(texts.round(3), axis=0)) == len(TEXTS)

    assert run_model(folder, tmp_path) == 0
    assert_close(stored_logits(tmp_path), texts)
    assert_close(io.load(folder).logits(PAIRS), pairs)

    before = state_of(model.train(), tokenizer)
    found = bench.evaluate(model, tokenizer, rows_of(TEXTS), attacks=["deepwordbug"], sample=4)
    with as_function(model, tokenizer, None) as (function, _):
        assert_close(function.call(TEXTS), texts)
        assert_close(function.call(PAIRS), pairs)
    assert state_of(model, tokenizer) == before
    stored = [[record[name] for name in SHOWN] for record in records(tmp_path / "run")]
    assert sorted(found.records[SHOWN].replace({np.nan: None}).values.tolist()) == stored


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("marks", [BARE, ENDS], ids=["bare", "ended"])
@pytest.mark.parametrize("in_tokenizer", [None, "<pad>", "</s>"])
@pytest.mark.parametrize("in_config", [None, 1, 2])
def test_a_decoder_s_padding_token_may_be_anywhere(family, marks, in_tokenizer, in_config):
    tokenizer = new_tokenizer(marks, pad_token=in_tokenizer, padding_side="left")
    model, _ = new_pair(family, tokenizer, pad_token_id=in_config)
    classifier = io.as_classifier(model, tokenizer, None)
    assert_close(classifier.logits(TEXTS), plain_logits(model, tokenizer, TEXTS))
    assert model.config.pad_token_id == in_config


def test_a_search_may_delete_a_text_s_only_word():
    classifier = io.as_classifier(*new_pair("gpt2"), None)
    assert np.array_equal(classifier.logits([""]), classifier.logits(["</s>"]))


@pytest.mark.parametrize(
    ("family", "changes", "limit"),
    [
        ("camembert", {}, LIMIT),
        ("data2vec-text", {}, LIMIT),
        ("esm", {}, LIMIT),
        ("longformer", {"attention_window": 4}, LIMIT),
        ("roberta", {"pad_token_id": 3}, LIMIT - 2),
        ("roberta", {"pad_token_id": 0}, LIMIT),  # it could read one more, but its key holds this
        ("electra", {}, LIMIT + 2),
    ],
)
def test_a_long_text_is_cut_where_the_positions_end(family, changes, limit):
    model, tokenizer = new_pair(family, **changes)
    classifier = io.as_classifier(model, tokenizer, None)
    assert classifier.max_length == limit
    assert_close(classifier.logits(TEXTS), plain_logits(model, tokenizer, TEXTS, limit))


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        *((family, {}) for family in FAMILIES),
        ("longformer", {"attention_window": 4}),
        ("llama", {"pad_token_id": 2}),
    ],
)
def test_the_gradient_is_that_of_the_model_s_own_logits(family, changes):
    model, tokenizer = new_pair(family, **changes)
    classifier = io.as_classifier(model, tokenizer, None)
    text = "the film is good</s>"
    batch = classifier.batch(classifier.read([text]))
    delta = torch.zeros_like(classifier.embed(batch), requires_grad=True)
    [found] = torch.autograd.grad(classifier(batch, delta)[0, 1], delta)
    plain = model(**tokenizer(text, return_tensors="pt")).logits[0, 1]
    [expected] = torch.autograd.grad(plain, classifier.table)
    assert_close(found[0, 1:4], expected[batch.ids[0, 1:4]])


@pytest.mark.parametrize("family", FAMILIES)
def test_int8_really_quantises(family):
    classifier = io.as_classifier(*new_pair(family), None)
    check_int8(classifier)
    quantised = low_precision_copy(classifier, "int8")
    assert any(isinstance(layer, Int8Linear) for layer in quantised.modules())
    exact = classifier.logits(TEXTS)
    assert 1e-5 < np.abs(quantised.logits(TEXTS) - exact).mean() < 0.1 * np.abs(exact).mean()


def test_a_model_that_int8_cannot_reach_is_refused(tmp_path, capsys):
    folder = saved(tmp_path / "model", *new_pair("falcon"))
    assert run_model(folder, tmp_path, "--set=precision=int8") == 2
    assert 'no form in int8. Use precision = "float32".' in capsys.readouterr().err


def test_a_model_that_reads_a_layer_s_weight_is_refused_int8():
    classifier = io.as_classifier(*new_pair("mpnet"), None)
    classifier.model.mpnet.encoder.layer[0].output.register_forward_pre_hook(
        lambda part, _: part.dense.weight.dtype and None
    )
    with pytest.raises(io.ModelError, match="does not run in int8"):
        check_int8(classifier)


@pytest.mark.parametrize(
    ("family", "options"),
    [("llama", []), ("t5", ["--attack=gradient"]), ("t5", ["--set=precision=int8"])],
)
def test_a_decoder_is_searched_without_errors(family, options, tmp_path):
    folder = saved(tmp_path / "model", *new_pair(family))
    assert run_model(folder, tmp_path, "--sample=1", *options) == 0
    assert not results(tmp_path / "run")["flags"].str.contains("error").any()
