"""A PEFT adapter scores as it did before it was saved."""

import json
import sys

import pytest
import torch
from safetensors.torch import load_file

from support.checkpoint_runs import (
    assert_close,
    manifest_of,
    model_arguments,
    run_model,
    stored_logits,
)
from support.tiny_classifiers import LIMIT, TEXTS, new_pair, plain_logits, saved
from textsiege.bench.cli import main
from textsiege.bench.specs.in_memory import as_function
from textsiege.bench.specs.transformer import CheckpointInfo, TransformerSpec
from textsiege.core.errors import UsageError
from textsiege.defenders import model_io as io
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.hub import find_checkpoint
from textsiege.victims.transformer.precision import check_int8

peft = pytest.importorskip("peft")

ATTENTION = {"target_modules": ["query", "value"]}
PROMPT = {"num_virtual_tokens": 3}


def adapted(folder, family="bert", kind="LORA", labels=2, added=(), **settings):
    """Save a base that has no head, and an adapter for it. Return the model and its tokenizer."""
    bare, tokenizer = new_pair(family)
    saved(folder / "base", bare.base_model, tokenizer)
    model = type(bare).from_pretrained(folder / "base", num_labels=labels)
    if tokenizer.add_tokens(list(added)):
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        saved(folder / "adapter", tokenizer)
    config = peft.get_peft_config({"peft_type": kind, "task_type": "SEQ_CLS", **settings})
    return _trained_and_saved(peft.get_peft_model(model, config), folder), tokenizer


def _trained_and_saved(model, folder):
    for weights in model.parameters():
        if weights.requires_grad:
            weights.data += 0.2 * torch.randn_like(weights)
    saved(folder / "adapter", model)
    return model.eval()


def edit_config(folder, **changes):
    file = folder / "adapter/adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def stored_model(folder):
    files = find_checkpoint(str(folder / "adapter"), "")
    found = CheckpointInfo(files, None, [])
    return TransformerSpec(
        (Classifier,), folder=files.folder, base=files.base_folder, checkpoint=found
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": 3},
        {"use_dora": True},
        {"family": "roberta", "labels": 3},
        {"family": "gpt2"},
        {"family": "llama", "added": ["good"]},
        {"family": "t5", "modules_to_save": ["classification_head"]},
        {"family": "deberta-v2", "modules_to_save": ["pooler"]},
        {"kind": "ADALORA", "total_step": 9},
        {"kind": "IA3"},
        {"kind": "LOHA", **ATTENTION},
        {"kind": "LOKR", **ATTENTION},
        {"kind": "PROMPT_TUNING", "labels": 3, **PROMPT},
        {"kind": "P_TUNING", "family": "llama", **PROMPT},
        {"kind": "PREFIX_TUNING", **PROMPT},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_an_adapter_scores_as_in_peft(settings, tmp_path):
    model, tokenizer = adapted(tmp_path, **settings)
    limit = LIMIT - settings.get("num_virtual_tokens", 0)
    expected = plain_logits(model, tokenizer, TEXTS, limit)
    classifier = stored_model(tmp_path).load("cpu")
    assert_close(classifier.logits(TEXTS), expected)
    assert classifier.gains(TEXTS[0], TEXTS[1:], 0).any()
    check_int8(classifier)
    with as_function(model, tokenizer, None) as (function, _):
        assert_close(function.call(TEXTS), expected)


def test_an_adapter_that_transformers_saved_keeps_its_base_s_head(tmp_path):
    model, tokenizer = new_pair("bert")
    model = type(model).from_pretrained(saved(tmp_path / "base", model, tokenizer))
    model.add_adapter(peft.LoraConfig())
    expected = plain_logits(_trained_and_saved(model, tmp_path), tokenizer, TEXTS)
    edit_config(tmp_path, task_type="SEQ_CLS")
    assert_close(stored_model(tmp_path).load("cpu").logits(TEXTS), expected)


def test_an_adapter_on_the_hub_runs_offline_and_verifies_after_its_base_moved(hub, tmp_path):
    model, tokenizer = adapted(tmp_path)
    edit_config(tmp_path, base_model_name_or_path="lab/base", revision="stable")
    commits = {
        "lab/adapter": hub.push("lab/adapter", tmp_path / "adapter"),
        "lab/base@stable": hub.push("lab/base", tmp_path / "base", "stable"),
    }
    assert main(["fetch", *model_arguments("lab/adapter", tmp_path)]) == 0
    hub.is_down = True
    assert run_model("lab/adapter", tmp_path) == 0
    assert_close(stored_logits(tmp_path), plain_logits(model, tokenizer, TEXTS))
    assert manifest_of(tmp_path).commits == commits
    hub.is_down = False
    hub.push("lab/base", saved(tmp_path / "other", *new_pair("roberta")), "stable")
    assert main(["verify", str(tmp_path / "run")]) == 0


def test_the_key_and_the_stamp_cover_the_base_and_the_adapter_s_config(tmp_path):
    def key():
        return find_checkpoint(str(tmp_path / "adapter"), "").key

    adapted(tmp_path)
    keys = {key()}
    edit_config(tmp_path, lora_alpha=3)
    keys.add(key())
    stored = stored_model(tmp_path)
    saved(tmp_path / "base", new_pair("bert", initializer_range=0.1)[0].base_model)
    assert len(keys | {key()}) == 3
    with pytest.raises(io.ModelError, match="changed during the run"):
        stored.load("cpu")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"base_model_name_or_path": "/absent"}, "base_model_name_or_path.*not a folder"),
        ({"base_model_name_or_path": "adapter"}, "needs a whole model"),
        ({"task_type": "CAUSAL_LM"}, "adapter for CAUSAL_LM"),
        ({"peft_type": "XLORA"}, "kind XLORA"),
        ({"megatron_config": {"any": 1}}, "Megatron"),
        ({"target_modules": ["query"]}, "does not fit its base"),
        ({"target_modules": ["query", "key", "value"]}, "does not fit its base"),
    ],
)
def test_a_config_that_will_not_do(changes, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adapted(tmp_path)
    edit_config(tmp_path, **changes)
    with pytest.raises((UsageError, io.ModelError), match=cause):
        stored_model(tmp_path).load("cpu")


def test_no_layer_is_left_random(tmp_path):
    adapted(tmp_path, "deberta-v2")  # peft saves its classifier, and not its pooler
    with pytest.raises(io.ModelError, match=r"pooler\.dense\.bias, which would be random"):
        stored_model(tmp_path).load("cpu")


def test_a_merge_that_changes_the_scores_is_refused(tmp_path):
    # Only the encoder's table is adapted, and the decoder's shares its weights.
    targets = ["encoder.embed_tokens"]
    adapted(tmp_path, "bart", target_modules=targets, modules_to_save=["classification_head"])
    with pytest.raises(io.ModelError, match="changes its scores"):
        stored_model(tmp_path).load("cpu")


def test_a_pickled_adapter_is_not_loaded(tmp_path):
    adapted(tmp_path)
    weights = tmp_path / "adapter/adapter_model.safetensors"
    torch.save(load_file(weights), weights.with_suffix(".bin"))
    weights.unlink()
    with pytest.raises(UsageError, match=r"not loaded.*adapter_model\.bin"):
        stored_model(tmp_path)


def test_without_peft_the_message_names_the_extra(tmp_path, monkeypatch, capsys):
    adapted(tmp_path)
    monkeypatch.setitem(sys.modules, "peft", None)
    assert run_model(tmp_path / "adapter", tmp_path) == 2
    assert 'pip install "textsiege[peft]"' in capsys.readouterr().err


def test_a_whole_model_beside_an_adapter_is_still_the_one_loaded(tmp_path, capsys):
    adapted(tmp_path)
    pair = new_pair("bert", initializer_range=0.4)
    folder = saved(tmp_path / "adapter", *pair)
    assert run_model(folder, tmp_path) == 0
    assert_close(stored_logits(tmp_path), plain_logits(*pair, TEXTS))
    assert "only the whole model is loaded" in capsys.readouterr().err
