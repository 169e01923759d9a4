"""What the well-known guards need of a prompted model, on tiny networks of their kinds."""

import tomllib
from importlib.util import find_spec

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoTokenizer

from support.paths import ROOT
from support.plain_prompts import plain_answers
from textsiege.core.errors import ModelError
from textsiege.victims.prompted import load_prompted
from textsiege.victims.settings import Prompt

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}
SMALL |= {"vocab_size": 30_522, "intermediate_size": 32, "initializer_range": 0.5}
TEXTS = ["a good film", "a dull plot, and long"]
# Each reads a chat in the way that its guard's maker documents.
TEMPLATES = {
    "llama-guard": "{% for part in messages[0].content if part.type == 'text' %}{{ part.text }}"
    "{% endfor %} ?",
    "qwen3guard": "{{ messages[0].content }} ?",
    "granite-guardian": "{{ guardian_config.risk_name | lower }} {{ messages[0].content }} ?",
    "shieldgemma": "{{ messages[0].content }} {{ guideline + '' }} ?",
}


def saved(folder, pretrained, chat=None, model=None):
    torch.manual_seed(0)
    model = model or transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMALL))
    tokenizer = AutoTokenizer.from_pretrained(pretrained)
    tokenizer.chat_template = chat
    model.eval().save_pretrained(folder), tokenizer.save_pretrained(folder)
    return model, tokenizer


def loaded(folder, answers=("no", "yes"), **keys):
    return load_prompted(folder, Prompt(path="", answers=list(answers), **keys), "cpu")


@pytest.mark.parametrize("guard", TEMPLATES)
def test_an_example_config_gives_its_template_what_it_needs(guard, pretrained, tmp_path):
    [row] = tomllib.loads((ROOT / f"examples/guards/{guard}.toml").read_text())["defenders"]
    saved(tmp_path, pretrained, TEMPLATES[guard])
    victim = load_prompted(
        tmp_path, Prompt(**{k: row[k] for k in row.keys() - {"kind", "name"}}), "cpu"
    )
    first, second = victim.logits(TEXTS)
    assert first.shape == (2,) and not np.allclose(first, second)


@pytest.mark.parametrize(
    ("guard", "cause"), [("llama-guard", "drops the text"), ("shieldgemma", "guideline")]
)
def test_a_chat_that_the_template_cannot_read_is_refused(guard, cause, pretrained, tmp_path):
    saved(tmp_path, pretrained, TEMPLATES[guard])
    with pytest.raises(ModelError, match=cause):
        loaded(tmp_path)


def test_a_class_has_the_sum_of_its_answers_probabilities(pretrained, tmp_path):
    model, tokenizer = saved(tmp_path, pretrained)
    each = plain_answers(model, tokenizer, TEXTS, ["safe", "unsafe", "quite controversial"])
    found = loaded(tmp_path, ["safe", ["unsafe", "quite controversial"]]).logits(TEXTS)
    np.testing.assert_allclose(
        found.T, [each[:, 0], np.logaddexp(each[:, 1], each[:, 2])], atol=1e-3
    )


def test_the_chat_template_can_be_left_out(pretrained, tmp_path):
    model, tokenizer = saved(tmp_path, pretrained, TEMPLATES["qwen3guard"])
    tokenizer.chat_template = None
    expected = plain_answers(model, tokenizer, TEXTS, ["no", "yes"])
    np.testing.assert_allclose(
        loaded(tmp_path, chat_template=False).logits(TEXTS), expected, atol=1e-3
    )


def test_unlikely_answers_are_named_with_the_likeliest_reply(pretrained, tmp_path):
    model, tokenizer = saved(tmp_path, pretrained)
    best = tokenizer.decode(
        [
            model(**tokenizer(TEXTS[0], return_tensors="pt", return_token_type_ids=False))
            .logits[0, -1]
            .argmax()
        ]
    )
    assert best.removeprefix("##") in loaded(tmp_path).unlikely_answers(TEXTS)


def test_the_line_breaks_that_start_a_reply_are_passed_over(tmp_path):
    """The network follows anything with a line break, and that with an answer."""
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    [line_break], [no], [yes] = tokenizer(["\n", "no", "yes"])["input_ids"]
    config = transformers.LlamaConfig(**SMALL | {"vocab_size": len(tokenizer)})
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    table, head = model.model.embed_tokens.weight, model.lm_head.weight
    for weights in (each for each in model.parameters() if each.dim() > 1):
        weights.zero_()
    table[:, 0], table[line_break, :2] = 1, torch.tensor([0.0, 1.0])
    head[line_break, 0], head[no, 1], head[yes, 1] = 9, 9, 9 + np.log(3) / 4
    model.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    victim = loaded(tmp_path)
    np.testing.assert_allclose(np.exp(victim.logits(TEXTS)), [[0.25, 0.75]] * 2, atol=1e-3)
    assert victim.unlikely_answers(TEXTS) is None


def hybrid():
    sizes = {
        "mamba_n_heads": 2,
        "mamba_d_state": 4,
        "mamba_chunk_size": 8,
        "shared_intermediate_size": 16,
    }
    config = transformers.GraniteMoeHybridConfig(
        **SMALL, **sizes, layer_types=["mamba", "attention"], num_local_experts=2
    )
    return transformers.GraniteMoeHybridForCausalLM(config)


def unchunked():
    sizes = {
        "head_dim": 8,
        "intermediate_size_mlp": 16,
        "num_local_experts": 1,
        "max_position_embeddings": 64,
    }
    return transformers.Llama4ForCausalLM(
        transformers.Llama4TextConfig(**SMALL, **sizes, attention_chunk_size=64)
    )


NO_KERNELS = pytest.mark.skipif(bool(find_spec("kernels")), reason="it is refused beside `kernels`")


@pytest.mark.parametrize("make", [pytest.param(hybrid, marks=NO_KERNELS), unchunked])
def test_other_architectures_score_as_plain_transformers_does(make, pretrained, tmp_path):
    model, tokenizer = saved(tmp_path, pretrained, model=make())
    config = tmp_path / "config.json"
    config.write_text(
        config.read_text().replace('"attention_chunk_size": 64', '"attention_chunk_size": null')
    )
    found = loaded(tmp_path, ["no", "quite so"], template="Is it good ? {text}").logits(TEXTS)
    expected = [
        plain_answers(model, tokenizer, [f"Is it good ? {text}"], ["no", "quite so"])
        for text in TEXTS
    ]
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-3)
