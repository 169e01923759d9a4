"""textsiege's training loop beside a plain one, with the same optimiser and schedule."""

import math
from collections import defaultdict
from statistics import fmean

import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from support.reviews import TINY
from support.workloads import GENTLE_ALPHA, dataset, short_data
from textsiege.bench.models.hub import find_model
from textsiege.core.tasks.classification import Classification
from textsiege.defenders.base import Baseline, Labelled, Training
from textsiege.defenders.methods.perturb import distance_scale
from textsiege.defenders.methods.pgd import PGD
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.training.loop import train

DEFENDERS = {"baseline": Baseline(), "pgd": PGD(alpha=GENTLE_ALPHA)}
SEEDS = (0, 1, 2)
SEED_NOISE = 1.5  # points: two standard errors of a difference between means of three seeds
RATE, BATCH_SIZE, MAX_LENGTH = 5e-4, 32, 128


def plain_loop(defender, folder, data, seed):
    """Random batches, each padded to its longest text."""
    torch.manual_seed(seed)
    classes = len(data.classes.names)
    model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=classes).train()
    tokenizer, embed = AutoTokenizer.from_pretrained(folder), model.get_input_embeddings()
    scale = distance_scale(embed.weight)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=1e-6, fused=True)
    updates = math.ceil(len(data.train) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    for numbers in torch.randperm(len(data.train)).split(BATCH_SIZE):
        _, texts, labels = zip(*(data.train[number] for number in numbers.tolist()), strict=True)
        encoded = tokenizer(list(texts), padding=True, truncation=True, max_length=MAX_LENGTH)
        ids, mask = torch.tensor(encoded["input_ids"]), torch.tensor(encoded["attention_mask"])
        labels, words = torch.tensor(labels), embed(ids)
        if isinstance(defender, PGD):
            real = mask.unsqueeze(2)
            delta = torch.empty_like(words).uniform_(-1, 1) * real * defender.sigma * scale
            delta /= (real.sum(dim=1, keepdim=True) * words.shape[2]).sqrt()
            for _ in range(defender.steps):
                moved = (words.detach() + delta).requires_grad_()
                loss = cross_entropy(model(inputs_embeds=moved, attention_mask=mask).logits, labels)
                [slope] = torch.autograd.grad(loss, moved)
                size = slope.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
                delta += defender.alpha * scale * slope / size
            words = words + delta
        cross_entropy(model(inputs_embeds=words, attention_mask=mask).logits, labels).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return Classifier(model, tokenizer, MAX_LENGTH)


def our_loop(defender, folder, data, seed):
    _, texts, labels = zip(*data.train, strict=True)
    return train(
        defender,
        Training(str(folder), None, MAX_LENGTH, 1, BATCH_SIZE, RATE),
        task=Classification(data.classes.names),
        examples=Labelled(texts, labels),
        validation=Labelled(texts[:1], labels[:1]),  # with one epoch there is none to choose
        seed=seed,
    )[0]


@pytest.fixture(scope="module")
def data():
    return dataset(short_data(max_train=6_000), trains=True)


@pytest.fixture(scope="module")
def accuracies():
    return defaultdict(list)


@pytest.mark.parametrize("loop", ["textsiege", "plain"])
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", DEFENDERS)
def test_training(kind, seed, loop, data, accuracies, timed, benchmark):
    folder, function = find_model(TINY, TINY).folder, plain_loop if loop == "plain" else our_loop
    classifier = timed(
        f"training {kind}", loop, lambda: function(DEFENDERS[kind], folder, data, seed)
    )
    _, texts, labels = zip(*data.test, *data.validation, strict=True)
    accuracy = 100 * float((classifier.logits(texts).argmax(axis=1) == labels).mean())
    benchmark.extra_info |= {"seed": seed, "accuracy": round(accuracy, 2), "of": len(texts)}
    assert accuracy > 110 / len(data.classes.names)
    accuracies[kind, loop].append(accuracy)
    ours, plain = accuracies[kind, "textsiege"], accuracies[kind, "plain"]
    if len(ours) == len(plain) == len(SEEDS):
        assert fmean(ours) > fmean(plain) - SEED_NOISE
