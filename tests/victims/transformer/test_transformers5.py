"""A folder in the form that transformers 5 saves scores as the same model built plainly."""

import json

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from support.checkpoint_runs import assert_close, run_model, stored_logits
from support.model_folders import edit, language_model
from support.plain_prompts import plain_answers
from support.tiny_classifiers import (
    ENCODER,
    FAMILIES,
    PAIRS,
    TEXTS,
    new_pair,
    new_tokenizer,
    plain_logits,
    saved,
)
from textsiege.attackers.resources.helper_models import MaskedLM, MeanEncoder
from textsiege.defenders import model_io as io
from textsiege.victims.prompted import load_prompted
from textsiege.victims.settings import Prompt
from textsiege.victims.transformer.loading import from_backbone, read_config, read_tokenizer
from textsiege.victims.transformer.tokens import ids_from_word_cache
from textsiege.victims.transformer.transformers5 import RUNS_ON_4

pytestmark = pytest.mark.skipif(not RUNS_ON_4, reason="transformers 5 reads its own folders")

ONLY_IN_4 = (
    "rope_theta", "rope_scaling", "partial_rotary_factor", "rotary_pct", "rotary_emb_base",
    "rope_local_base_freq", "global_rope_theta", "local_rope_theta", "global_attn_every_n_layers",
    "position_embedding_type",
)  # fmt: skip
DECODER = {"num_key_value_heads": 1, "head_dim": 8, "rope_theta": 50.0}
PLAIN = {"rope_type": "default", "rope_theta": 50.0}
LINEAR = {"rope_type": "linear", "factor": 3.0}
ORIGINAL = {"original_max_position_embeddings": 8}
YARN = {"rope_type": "yarn", "factor": 4.0} | ORIGINAL
LLAMA3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
FACTORS = {"short_factor": [1.0, 1.5, 2.0, 3.0], "long_factor": [2.0, 3.0, 4.0, 5.0]}
LAYERS = {"full_attention": PLAIN, "sliding_attention": PLAIN | {"rope_theta": 7.0}}
ALTERNATING = ["full_attention", "sliding_attention"] * 2
PROMPT = Prompt(path="model", template="Review: {text} It is", answers=["good", "very bad"])


def as_saved_by_5(folder, tokenizer_class="TokenizersBackend", **config):
    edit(folder / "config.json", ONLY_IN_4, transformers_version="5.17.0", **config)
    edit(
        folder / "tokenizer_config.json",
        ["added_tokens_decoder", "model_input_names", "additional_special_tokens"],
        backend="tokenizers",
        tokenizer_class=tokenizer_class,
        extra_special_tokens=["<unk>"],
    )
    for name in ("special_tokens_map.json", "vocab.txt", "added_tokens.json"):
        (folder / name).unlink(missing_ok=True)
    return folder


def prompted_logits(model, tokenizer):
    prompts = [PROMPT.template.format(text=text) for text in TEXTS[:3]]
    return np.concatenate([plain_answers(model, tokenizer, [p], PROMPT.answers) for p in prompts])


@pytest.mark.parametrize(
    ("family", "in_4", "in_5"),
    [
        *((family, {}, None) for family in FAMILIES if family not in ("llama", "modernbert")),
        *((family, DECODER, PLAIN) for family in ("llama", "qwen2", "qwen3", "gemma", "gemma2")),
        *(("llama", DECODER | {"rope_scaling": s}, PLAIN | s) for s in (LINEAR, YARN, LLAMA3)),
        ("phi", DECODER | {"partial_rotary_factor": 0.75}, PLAIN | {"partial_rotary_factor": 0.75}),
        (
            "gpt_neox",
            {"rotary_emb_base": 50.0, "rotary_pct": 0.5},
            PLAIN | {"partial_rotary_factor": 0.5},
        ),
        (
            "phi3",
            DECODER | ORIGINAL | {"rope_scaling": FACTORS | {"type": "longrope"}},
            PLAIN | ORIGINAL | FACTORS | {"rope_type": "longrope", "type": "longrope"},
        ),
        (
            "gemma3_text",
            DECODER
            | {"rope_local_base_freq": 7.0, "rope_scaling": LINEAR, "layer_types": ALTERNATING[:2]},
            LAYERS | {"full_attention": PLAIN | LINEAR},
        ),
    ],
)
def test_a_classifier_keeps_its_scores(family, in_4, in_5, tmp_path):
    model, tokenizer = new_pair(family, **in_4)
    has_segments = "token_type_ids" in tokenizer.model_input_names
    name = "Qwen2Tokenizer" if "qwen" in family else "TokenizersBackend"
    rope = {"rope_parameters": in_5} if in_5 else {}
    rope |= {"scale_decoder_outputs": True} if family == "t5" else {}
    saved(tmp_path, model, tokenizer)
    as_saved_by_5(tmp_path, "DebertaTokenizer" if has_segments else name, **rope)
    classifier = io.load(tmp_path, 40)
    for texts in (TEXTS, PAIRS):
        assert_close(classifier.logits(texts), plain_logits(model, tokenizer, texts))


@pytest.fixture
def modernbert(tmp_path):
    thetas = {"global_rope_theta": 50.0, "local_rope_theta": 7.0}
    pair = new_pair("modernbert", num_hidden_layers=4, global_attn_every_n_layers=2, **thetas)
    saved(tmp_path / "model", *pair)
    as_saved_by_5(tmp_path / "model", rope_parameters=LAYERS, layer_types=ALTERNATING)
    return pair


def test_a_run_has_modernbert_s_thetas_and_layers(modernbert, tmp_path):
    assert run_model(tmp_path / "model", tmp_path, "--sample=1") == 0
    assert_close(stored_logits(tmp_path), plain_logits(*modernbert, TEXTS))


@torch.no_grad()
def test_the_sentence_encoder_has_them_too(modernbert, tmp_path):
    model, tokenizer = modernbert
    states = model.base_model(**tokenizer(TEXTS[0], return_tensors="pt"))[0]
    assert_close(MeanEncoder(tmp_path / "model", "cpu").encode(TEXTS[:1]), states.mean(dim=1))


def test_so_has_an_adapter_s_base(modernbert, tmp_path):
    peft = pytest.importorskip("peft")
    model, tokenizer = modernbert
    lora = peft.LoraConfig(task_type="SEQ_CLS", target_modules=["Wqkv"], init_lora_weights=False)
    model.name_or_path = str(tmp_path / "model")
    adapted = peft.get_peft_model(model, lora).eval()
    classifier = io.load(saved(tmp_path / "adapter", adapted), base=tmp_path / "model")
    assert_close(classifier.logits(TEXTS), plain_logits(adapted, tokenizer, TEXTS))


def test_a_prompted_decoder_keeps_its_theta_and_its_template_s_tokens(tmp_path):
    tokenizer = new_tokenizer(FAMILIES["llama"][0], extra_special_tokens={"turn_token": "<unk>"})
    tokenizer.chat_template = "{{ messages[0].content }}{{ turn_token }}"
    model = language_model("llama", **DECODER)
    as_saved_by_5(saved(tmp_path, model, tokenizer), rope_parameters=PLAIN)
    found = load_prompted(tmp_path, PROMPT, "cpu").logits(TEXTS[:3])
    assert_close(found, prompted_logits(model, tokenizer))


@pytest.mark.parametrize("has_own_head", [True, False])
def test_flan_t5_s_head_is_neither_scaled_nor_overwritten(has_own_head, tmp_path):
    model, tokenizer = language_model("t5", tie_word_embeddings=False), new_pair("t5")[1]
    saved(tmp_path, model, tokenizer)
    as_saved_by_5(tmp_path, tie_word_embeddings=True, scale_decoder_outputs=False)
    if not has_own_head:
        model.lm_head.weight = model.shared.weight
        weights = load_file(tmp_path / "model.safetensors")
        del weights["lm_head.weight"]
        save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    found = load_prompted(tmp_path, PROMPT, "cpu").logits(TEXTS[:3])
    assert_close(found, prompted_logits(model, tokenizer))


def test_a_head_that_only_the_files_untie_is_refused(tmp_path):
    saved(tmp_path, language_model("llama", **DECODER), new_pair("llama")[1])
    as_saved_by_5(tmp_path, rope_parameters=PLAIN, tie_word_embeddings=True)
    with pytest.raises(ValueError, match="untied against its config"):
        load_prompted(tmp_path, PROMPT, "cpu")


def test_a_backbone_and_a_masked_lm_read_as_bert_does(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<unk>", "the", "film", "is", "##s"]
    (tmp_path / "words").write_text("\n".join(words))
    bert = transformers.BertTokenizerFast(tmp_path / "words")
    model = transformers.BertForMaskedLM(transformers.BertConfig(len(words), **ENCODER))
    folder = as_saved_by_5(saved(tmp_path / "model", model, bert), "BertTokenizer")
    io.save(from_backbone(folder, ("bad", "good"), 40), tmp_path / "trained")
    for tokenizer in (MaskedLM(folder, "cpu").tokenizer, io.load(tmp_path / "trained").tokenizer):
        assert tokenizer("The films", "is [MASK]") == bert("The films", "is [MASK]")
        assert ids_from_word_cache(tokenizer, TEXTS, 200) == bert(TEXTS)["input_ids"]
        assert "<unk>" in tokenizer.all_special_tokens


@pytest.mark.parametrize("name", ["TokenizersBackend", "LlamaTokenizer", "GemmaTokenizer"])
def test_no_step_of_tokenizer_json_is_rebuilt(name, tmp_path):
    model, tokenizer = new_pair("bart")
    tokenizer.backend_tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(True)
    as_saved_by_5(saved(tmp_path, model, tokenizer), name)
    assert read_tokenizer(tmp_path, read_config(tmp_path))(PAIRS) == tokenizer(PAIRS)


def test_a_config_that_transformers_4_saved_again_keeps_the_theta_it_ran_with(tmp_path):
    model, _ = new_pair("llama", rope_parameters=PLAIN)
    assert read_config(saved(tmp_path, model)).rope_theta == model.config.rope_theta != 50


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model_type": "t5gemma"}, "the model_type t5gemma"),
        ({"is_causal": False}, "is_causal = False"),
        ({"model_type": "gemma2", "use_bidirectional_attention": True}, "use_bidirectional"),
        ({"model_type": "bert", "position_embedding_type": "relative_key"}, "position_embedding"),
        ({"rope_parameters": PLAIN | {"rope_type": "proportional"}}, "rope_parameters"),
        ({"rope_parameters": PLAIN | {"partial_rotary_factor": 0.5}}, "rope_parameters"),
        ({"rope_parameters": LAYERS}, "rope_parameters"),
        ({"model_type": "modernbert", "rope_parameters": PLAIN | LINEAR}, "rope_parameters"),
        ({"model_type": "modernbert", "layer_types": ALTERNATING[1:]}, "layer_types"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(settings, cause, tmp_path):
    llama = {"model_type": "llama", "transformers_version": "5.17.0"}
    (tmp_path / "config.json").write_text(json.dumps(llama | settings))
    with pytest.raises(ValueError, match=f"transformers 5 saved it with {cause}"):
        read_config(tmp_path)


@pytest.mark.parametrize(
    ("family", "settings", "cause"),
    [
        ("bert", {"backend": "custom", "tokenizer_class": "CanineTokenizer"}, "a CanineTokenizer"),
        ("llama", {"sanitize_control_tokens": True}, "sanitize_control_tokens"),
        ("qwen2", {}, "a TokenizersBackend for a qwen2 model"),
    ],
)
def test_so_is_a_tokenizer(family, settings, cause, tmp_path, capsys):
    folder = as_saved_by_5(saved(tmp_path / "model", *new_pair(family, **DECODER)))
    edit(folder / "tokenizer_config.json", **settings)
    assert run_model(folder, tmp_path) == 2
    assert f"transformers 5 saved it with {cause}" in " ".join(capsys.readouterr().err.split())
