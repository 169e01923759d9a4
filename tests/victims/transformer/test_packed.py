"""The packed forward pass against transformers' own, and its batches."""

import random
from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers

from support import steps
from support.reviews import reviews
from textsiege.defenders.methods.adversarial_training import FreeLB
from textsiege.defenders.methods.love_mimics import AttentionMimic
from textsiege.victims.transformer import batching, packed
from textsiege.victims.transformer.add_ons import StoredPrefix
from textsiege.victims.transformer.architectures import encoder_layers, last_layer_on_first_token
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.loading import from_backbone
from textsiege.victims.transformer.packed import HAS_WIDE_VECTORS, product
from textsiege.victims.transformer.precision import low_precision_copy

TEXTS = [text for text, _ in reviews(40, seed=5)]
ODD = ["", "the <pad> film [PAD] is gooood", "zzxq " * 90, "bad"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def new_classifier(backbone, add_on=None, layers=None):
    torch.manual_seed(0)
    classifier = from_backbone(backbone, ("a", "b", "c"), 64, layers).eval()
    with torch.no_grad():  # new biases are 0, which would hide a lost one
        for name, parameter in classifier.named_parameters():
            parameter += 0.1 * torch.randn_like(parameter) * ("bias" in name)
    width = classifier.table.shape[1]
    if add_on == "prefix":
        prefix = StoredPrefix(torch.randn(layers or 2, 2, 3, width))
        classifier.attach(prefix.hook_into(classifier.model))
    if add_on == "mimic":
        classifier.mimic = AttentionMimic(len(classifier.tokenizer) + 1, width).eval()
    return classifier


@torch.no_grad()
def one_by_one(classifier, texts):
    batches = (classifier.batch([row]) for row in classifier.read(texts))
    return torch.cat([classifier(batch) for batch in batches]).cpu().numpy()


@pytest.fixture(params=[False, True], ids=["by length", "padded as on a GPU"])
def attention(request, monkeypatch):
    monkeypatch.setattr(packed, "pads_attention", lambda device: request.param)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("add_on", [None, "prefix", "mimic"])
def test_logits_are_the_plain_model_s(backbone, add_on, layers, device, attention):
    classifier = new_classifier(backbone, add_on, layers).to(device)
    assert encoder_layers(classifier.model) is not None
    for texts in (TEXTS + ODD, list(zip(TEXTS, ODD * 2, strict=False)), ["bad"]):
        assert classifier.logits(texts) == pytest.approx(one_by_one(classifier, texts), abs=2e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_a_helper_s_states_are_the_plain_model_s(backbone, device, attention):
    classifier = new_classifier(backbone).to(device)
    model, rows = classifier.model.base_model, [row.ids for row in classifier.read(TEXTS + ODD)]
    found = {}
    for numbers, block in packed.packed_states(model)(rows):
        found.update(zip(numbers, block, strict=True))
    for number, ids in enumerate(rows):
        plain = model(torch.tensor([ids], device=device)).last_hidden_state[0]
        torch.testing.assert_close(found[number], plain, atol=2e-5, rtol=0)


@pytest.mark.parametrize("add_on", [None, "prefix", "mimic", "int8"])
def test_on_a_cpu_logits_depend_on_neither_the_batch_nor_the_threads(pretrained, add_on):
    rng, threads = random.Random(0), torch.get_num_threads()
    texts = [f"{text} {rng.randbytes(rng.randint(1, 5)).hex()}" for text in TEXTS] + ODD

    def fresh():
        classifier = new_classifier(pretrained, add_on)
        return low_precision_copy(classifier, "int8") if add_on == "int8" else classifier

    try:
        torch.set_num_threads(2)
        together, classifier = fresh().logits(texts), fresh()
        torch.set_num_threads(1)
        for size in (1, 1, 2, 5, 17, 30):
            chosen = rng.sample(range(len(texts)), size)
            assert np.array_equal(classifier.logits([texts[n] for n in chosen]), together[chosen])
    finally:
        torch.set_num_threads(threads)


def test_other_architectures_take_the_plain_path(backbones):
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbones["bert"])
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 16, "num_attention_heads": 2}

    class Doubled(transformers.BertForSequenceClassification):
        def forward(self, **inputs):
            outputs = super().forward(**inputs)
            outputs.logits = 2 * outputs.logits
            return outputs

    for model in (
        Doubled(transformers.BertConfig(num_hidden_layers=1, **sizes)),
        transformers.BertForSequenceClassification(
            transformers.BertConfig(num_hidden_layers=1, is_decoder=True, **sizes)
        ),
        transformers.ConvBertForSequenceClassification(  # its convolution reads padding
            transformers.ConvBertConfig(num_hidden_layers=1, initializer_range=0.5, **sizes)
        ),
        transformers.ElectraForSequenceClassification(
            transformers.ElectraConfig(num_hidden_layers=1, **sizes)
        ),
    ):
        classifier = Classifier(model, tokenizer, 64).eval()
        assert encoder_layers(model) is None
        assert classifier.logits(TEXTS) == pytest.approx(one_by_one(classifier, TEXTS), abs=2e-4)


def test_training_on_the_first_token_alone_gives_the_same_gradient(backbone):
    classifier, lengths = steps.new_classifier(backbone), []
    last_norm = encoder_layers(classifier.model).layers[-1].output_norm
    last_norm.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    with last_layer_on_first_token(classifier.model):
        short = steps.gradient(FreeLB(steps=2), steps.new_step(classifier))
    torch.testing.assert_close(short, steps.gradient(FreeLB(steps=2), steps.new_step(classifier)))
    assert [length == 1 for length in lengths] == [True, True, False, False]


def cpu_out_of_memory():
    torch.empty(2**60, dtype=torch.uint8)


def gpu_out_of_memory():
    raise torch.cuda.OutOfMemoryError


@pytest.mark.parametrize("run_out", [cpu_out_of_memory, gpu_out_of_memory])
def test_out_of_memory_halves_the_batch_and_goes_on(backbones, run_out):
    classifier, sizes = new_classifier(backbones["bert"]), []
    expected = deepcopy(classifier).logits(TEXTS)

    def small_device(_, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > 150:
            run_out()

    classifier.model.bert.encoder.layer[0].intermediate.dense.register_forward_pre_hook(
        small_device
    )
    assert classifier.logits(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert sizes[0] > 150 * 4
    sizes.clear()
    classifier.logits(TEXTS)
    assert sum(size > 150 for size in sizes) <= 1


def test_a_text_too_large_by_itself_raises(backbones):
    rows = new_classifier(backbones["bert"]).read(TEXTS)
    batches = batching.TokenBudget().batches(
        rows, lambda _: gpu_out_of_memory(), torch.device("cpu")
    )
    with pytest.raises(torch.cuda.OutOfMemoryError):
        list(batches)


@pytest.mark.parametrize("add_on", [None, "prefix", "mimic"])
@pytest.mark.parametrize(
    ("precision", "device"),
    [
        ("int8", "cpu"),
        ("bfloat16", "cpu"),
        pytest.param("bfloat16", "cuda", marks=pytest.mark.cuda),
    ],
)
def test_a_rough_copy_is_close_and_leaves_the_original(backbone, add_on, precision, device):
    classifier = new_classifier(backbone, add_on).to(device)
    exact = classifier.logits(TEXTS)
    error = np.abs(low_precision_copy(classifier, precision).logits(TEXTS) - exact).max()
    assert 1e-5 < error < 0.05 * np.abs(exact).max()
    assert np.array_equal(classifier.logits(TEXTS), exact)


@pytest.mark.parametrize("shape", [(384, 1536), (1536, 384), (3072, 768)], ids=str)
def test_a_wide_product_is_the_layer_s_own_whatever_the_batch(shape):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(*shape), torch.randn(700, shape[0])
    with torch.no_grad():
        whole = product(layer, rows)
        assert torch.allclose(whole, layer(rows), atol=1e-5)
        for count in (packed.MIN_ROWS, 77, 513) if HAS_WIDE_VECTORS else ():
            assert torch.equal(product(layer, rows[:count]), whole[:count])
