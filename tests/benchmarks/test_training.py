"""textsiege's training loop beside a plain one, with the same optimiser and schedule."""

import os
from collections import defaultdict
from dataclasses import replace
from statistics import fmean, variance

import pytest
import torch

from support.plain_training import plain_training
from support.reviews import TINY
from support.workloads import BERT_BASE, GENTLE_ALPHA, SIX_LAYERS, dataset, short_data
from textsiege.defenders.base import Baseline, LabelledTexts, Training
from textsiege.defenders.methods.adversarial_training import PGD, TAVAT, FreeLBPlusPlus
from textsiege.defenders.training_loop import train
from textsiege.tasks.classification.task import Classification
from textsiege.victims.transformer.hub import find_model
from textsiege.victims.transformer.precision import has_bfloat16

DEFENDERS = {
    "baseline": Baseline(),
    "pgd": PGD(alpha=GENTLE_ALPHA),
    "freelb++": FreeLBPlusPlus(alpha=GENTLE_ALPHA),
    "tavat": TAVAT(alpha=GENTLE_ALPHA),
}
BATCHES = {"pgd": 12, "freelb++": 6, "tavat": 24}  # for about the same time
LOOPS = {
    "plain": None,
    "by length": {"batching": "by-length"},
    "packed": {"precision": "float32"},
    "packed, bfloat16": {"precision": "bfloat16"},
}
SEEDS = range(int(os.environ.get("SEEDS", 3)))


def trained(loop, kind, backbone, examples, classes, seed=0, device="cpu"):
    training = Training(backbone, epochs=1, learning_rate=5e-4)
    if loop == "plain":
        return plain_training(
            DEFENDERS[kind], training, LabelledTexts.of(examples), classes, seed, device
        )
    return train(
        DEFENDERS[kind],
        replace(training, **LOOPS[loop]),
        task=Classification(classes),
        examples=LabelledTexts.of(examples),
        validation=LabelledTexts.of(examples[:1]),  # with one epoch there is none to choose
        seed=seed,
        device=device,
    )[0]


@pytest.fixture(autouse=True)
def only_where_bfloat16_is_native(loop, request):
    on_cpu = not request.node.get_closest_marker("cuda")
    if "bfloat16" in loop and on_cpu and not has_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")


def folder_of(name):
    return str(find_model(name, name).folder)


@pytest.fixture(scope="module")
def data():
    return dataset(short_data(max_train=6_000), trains=True)


@pytest.fixture(scope="module")
def accuracies():
    return defaultdict(list)


@pytest.mark.parametrize("loop", ["packed", "packed, bfloat16", "plain"])
@pytest.mark.parametrize("kind", BATCHES)
def test_training_speed(kind, loop, repeat, data, timed):
    work = loop, kind, folder_of(SIX_LAYERS), data.train[: 32 * BATCHES[kind]], data.classes.names
    timed(f"training {kind} on six layers", loop, lambda: trained(*work))


@pytest.mark.cuda
@pytest.mark.parametrize("loop", ["packed, bfloat16", "packed", "by length", "plain"])
@pytest.mark.parametrize("kind", BATCHES)
def test_training_speed_on_a_gpu(kind, loop, repeat, data, timed):
    def on(examples):
        trained(loop, kind, folder, examples, data.classes.names, device="cuda")

    folder = folder_of(BERT_BASE)
    on(data.train[:32])  # CUDA loads each kernel at its first use
    timed(f"training {kind} on BERT-base", loop, lambda: on(data.train[: 4 * 32 * BATCHES[kind]]))


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["baseline", "pgd"])
def test_training_accuracy(kind, seed, loop, data, accuracies, timed, benchmark):
    work = loop, kind, folder_of(TINY), data.train, data.classes.names, seed
    classifier = timed(f"training {kind} on two layers", loop, lambda: trained(*work))
    _, texts, labels = zip(*data.test, *data.validation, strict=True)
    accuracy = 100 * float((classifier.logits(texts).argmax(axis=1) == labels).mean())
    benchmark.extra_info |= {"seed": seed, "accuracy": round(accuracy, 2), "of": len(texts)}
    assert accuracy > 110 / len(data.classes.names)
    accuracies[kind, loop].append(accuracy)
    ours, plain = accuracies[kind, loop], accuracies[kind, "plain"]
    if len(ours) == len(plain) == len(SEEDS) > 2:
        error = ((variance(ours) + variance(plain)) / len(SEEDS)) ** 0.5
        assert fmean(ours) > fmean(plain) - max(0.5, 3 * error)
