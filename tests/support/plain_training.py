"""The training loop that a paper's code has: transformers' own pass on random, padded batches."""

import math

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from textsiege.defenders.methods.adversarial_training import PGD, TAVAT, FreeLB, distance_scale
from textsiege.victims.transformer.classifier import Classifier


def unit(block, axes=(1, 2)):
    return block / block.norm(dim=axes, keepdim=True).clamp_min(1e-12)


class PlainSteps:
    def __init__(self, defender, model):
        self.defender = defender
        self.model = model
        self.embed = model.get_input_embeddings()
        self.scale = distance_scale(self.embed.weight)
        if isinstance(defender, TAVAT):
            size = defender.sigma * self.scale / self.embed.embedding_dim**0.5
            self.table = torch.empty_like(self.embed.weight).uniform_(-size, size)

    def __call__(self, ids, mask, labels):
        def loss(delta):
            logits = self.model(inputs_embeds=self.embed(ids) + delta, attention_mask=mask).logits
            return cross_entropy(logits, labels)

        methods = {PGD: self.pgd, FreeLB: self.freelb, TAVAT: self.tavat}
        for kind, method in methods.items():
            if isinstance(self.defender, kind):
                return method(loss, ids, mask.unsqueeze(2))
        return loss(0).backward()

    def start(self, real):
        width = self.embed.embedding_dim
        noise = torch.empty(*real.shape[:2], width, device=real.device).uniform_(-1, 1) * real
        return noise * self.defender.sigma * self.scale / (real.sum(1, keepdim=True) * width).sqrt()

    def slope(self, loss, delta):
        leaf = delta.detach().requires_grad_()
        (loss(leaf) / self.defender.steps).backward()
        return leaf.grad

    def pgd(self, loss, ids, real):
        delta = self.start(real)
        for _ in range(self.defender.steps):
            leaf = delta.detach().requires_grad_()
            [slope] = torch.autograd.grad(loss(leaf), leaf)
            delta = delta + self.defender.alpha * self.scale * unit(slope)
        loss(delta).backward()

    def freelb(self, loss, ids, real):
        delta = self.start(real)
        for _ in range(self.defender.steps):
            delta = delta + self.defender.alpha * self.scale * unit(self.slope(loss, delta))

    def tavat(self, loss, ids, real):
        def bounded(delta, eta):
            size = (delta + eta).norm(dim=(1, 2), keepdim=True)
            factor = (self.defender.epsilon * self.scale / size).clamp_max(1)
            return delta * factor, eta * factor

        stride = self.defender.alpha * self.scale
        delta, eta = bounded(self.start(real), self.table[ids] * real)
        for _ in range(self.defender.steps):
            slope = self.slope(loss, delta + eta)
            eta = eta + stride * unit(slope, 2)
            lengths = eta.norm(dim=2, keepdim=True)
            eta = eta * lengths / lengths.amax(dim=1, keepdim=True)
            delta, eta = bounded(delta + stride * unit(slope), eta)
        places = real.squeeze(2).bool()
        self.table[ids[places]] = eta[places]


def plain_training(defender, training, examples, classes, seed, device="cpu"):
    """One epoch, with textsiege's optimiser and schedule."""
    torch.manual_seed(seed)
    folder = training.backbone
    model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=len(classes))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    step = PlainSteps(defender, model.to(device).train())
    rate = training.learning_rate
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=1e-6, fused=True)
    updates = math.ceil(len(examples.texts) / training.batch_size)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    options = {"padding": True, "truncation": True, "max_length": training.max_length}
    for numbers in torch.randperm(len(examples.texts)).split(training.batch_size):
        texts = [examples.texts[number] for number in numbers]
        encoded = tokenizer(texts, return_tensors="pt", **options).to(device)
        labels = torch.tensor([examples.labels[number] for number in numbers], device=device)
        step(encoded["input_ids"], encoded["attention_mask"], labels)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return Classifier(model, tokenizer, training.max_length)
