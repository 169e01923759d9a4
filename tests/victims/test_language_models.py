"""Prompted and zero-shot models, against plain transformers."""

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoTokenizer, pipeline

from support.plain_prompts import plain_answers
from textsiege.core.errors import ModelError
from textsiege.defenders import model_io as io
from textsiege.victims.prompted import load_prompted
from textsiege.victims.settings import Prompt
from textsiege.victims.zero_shot import ZeroShotVictim

TEXTS = ["a good film", "dull {text} plot, and long", "ing", "", "good film a", "x " * 20]
ANSWERS = ["no", "quite unfathomable", "quite so"]
SMALL = {"vocab_size": 30_522, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
CHAT = "[CLS] user {{ messages[0].content }} [SEP]{% if add_generation_prompt %} bot{% endif %}"
MODELS = {
    "llama": lambda: transformers.LlamaForCausalLM(
        transformers.LlamaConfig(
            **SMALL, intermediate_size=32, num_key_value_heads=1, initializer_range=0.5
        )
    ),
    "sliding": lambda: transformers.MistralForCausalLM(
        transformers.MistralConfig(
            **SMALL,
            intermediate_size=32,
            num_key_value_heads=1,
            sliding_window=4,
            initializer_range=0.5,
        )
    ),
    "gpt2": lambda: transformers.GPT2LMHeadModel(
        transformers.GPT2Config(**SMALL, initializer_range=0.5)
    ),
    "t5": lambda: transformers.T5ForConditionalGeneration(
        transformers.T5Config(
            **SMALL, d_kv=8, d_ff=32, num_decoder_layers=1, decoder_start_token_id=0
        )
    ),
}


def saved(model, pretrained, folder, chat=None):
    tokenizer = AutoTokenizer.from_pretrained(pretrained)
    tokenizer.chat_template = chat
    model.eval().save_pretrained(folder), tokenizer.save_pretrained(folder)
    return tokenizer


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("chat", [None, CHAT], ids=["bare", "chat"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_logit_is_its_answer_s_log_probability(kind, chat, device, pretrained, tmp_path):
    torch.manual_seed(0)
    tokenizer = saved(model := MODELS[kind](), pretrained, tmp_path, chat)
    for template in ("Is {it} good? I am think{text} . Say", "{text}"):
        victim = load_prompted(
            tmp_path, Prompt(path="", template=template, answers=ANSWERS), device
        )
        prompts = [template.replace("{text}", text) for text in TEXTS]
        expected = np.concatenate(
            [plain_answers(model, tokenizer, [each], ANSWERS) for each in prompts]
        )
        np.testing.assert_allclose(victim.logits(TEXTS), expected, atol=1e-3)


def test_a_long_text_is_cut_and_the_question_is_not(pretrained, tmp_path):
    tokenizer = saved(model := MODELS["llama"](), pretrained, tmp_path)
    prompt = Prompt(path="", template="{text} . Good?", answers=ANSWERS, max_length=3)
    expected = plain_answers(model, tokenizer, ["one two three . Good?"], ANSWERS)
    found = load_prompted(tmp_path, prompt, "cpu").logits(["one two three four " * 9_999])
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_classifier_cannot_be_prompted(victim_folder):
    with pytest.raises(ModelError, match="not a model that writes text"):
        load_prompted(victim_folder, Prompt(path="", template="{text}", answers=ANSWERS), "cpu")


def test_zero_shot_gives_the_pipeline_s_scores(pretrained, tmp_path):
    torch.manual_seed(0)
    names = dict(enumerate(["contradiction", "Entailment", "neutral"]))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        pretrained, id2label=names, label2id={name: n for n, name in names.items()}
    )
    model.classifier.weight.data *= 30
    tokenizer = saved(model, pretrained, tmp_path)
    labels = ["sport", "a film", "food"]
    victim = ZeroShotVictim(io.load(tmp_path), [f"This example is {label}." for label in labels])
    found = torch.tensor(victim.logits(TEXTS[:3])).softmax(dim=1)
    theirs = pipeline("zero-shot-classification", model, tokenizer=tokenizer, device="cpu")(
        TEXTS[:3], labels
    )
    expected = [
        [each["scores"][each["labels"].index(label)] for label in labels] for each in theirs
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)
