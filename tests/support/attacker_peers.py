"""TextAttack's `Attacker` as it is shipped, and as an expert would tune it."""

import contextlib
import io
import itertools
import random
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch

from support.plain_textattack import stock_attack, summary
from textsiege.attackers.adapter.imports import textattack

# On a CPU, the best of 256 to 4,096 tokens for DistilBERT. On a GPU, all of any one call's texts.
TUNED_BATCH_TOKENS = {"cpu": 2_048, "cuda": 65_536}


class TunedVictim(textattack.models.wrappers.ModelWrapper):
    """The model's plain forward pass, padded to the longest text of the batch."""

    def __init__(self, classifier):
        self.classifier, self.model = classifier, classifier.model

    @torch.inference_mode()
    def __call__(self, texts):
        rows = self.classifier.read(texts)
        tokens = TUNED_BATCH_TOKENS[self.classifier.table.device.type]
        size = max(1, tokens // max(len(row.ids) for row in rows))
        batches = (self.classifier.batch(rows[at : at + size]) for at in range(0, len(rows), size))
        return torch.cat([self.classifier(batch) for batch in batches]).double().softmax(dim=1)


class SeededDataset(textattack.datasets.Dataset):
    """`Attacker` seeds once for all examples, and textsiege once for each."""

    def __init__(self, targets):
        super().__init__([(target.text, target.label) for target in targets])
        self.seeds = [target.seed for target in targets]

    def __getitem__(self, index):
        random.seed(self.seeds[index])
        np.random.seed(self.seeds[index])
        return super().__getitem__(index)


def attacker_results(kind, classifier, targets, resources, language_model, tuned):
    """(outcome, final text, queries) of each target."""
    classifier.tokenizer.model_max_length = classifier.max_length
    if tuned:
        victim = TunedVictim(classifier)
    else:
        wrapper = textattack.models.wrappers.HuggingFaceModelWrapper
        victim = wrapper(classifier.model, classifier.tokenizer)
    device = str(classifier.table.device)
    with contextlib.ExitStack() as stack:
        attack = stack.enter_context(stock_attack(kind, victim, resources, language_model, device))
        if tuned:
            product = partial(_kept_combinations, attack.transformation)
            swaps = "textattack.transformations.word_swaps.word_swap_masked_lm"
            stack.enter_context(patch(f"{swaps}.itertools", SimpleNamespace(product=product)))
            attack.goal_function.batch_size = 2**20  # the victim cuts its own batches
            attack.transformation._encode_text = partial(_unpadded, language_model, device)
        arguments = textattack.AttackArgs(num_examples=-1, disable_stdout=True, silent=True)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            results = textattack.Attacker(
                attack, SeededDataset(targets), arguments
            ).attack_dataset()
    return [summary(result) for result in results]


def _kept_combinations(swap, *pieces):
    """BERT-Attack scores every combination of a word's pieces, and then keeps the first few."""

    def is_a_word(ids):
        word = "".join(swap._lm_tokenizer.convert_ids_to_tokens(list(ids))).replace("##", "")
        return textattack.shared.utils.is_one_word(word)

    return itertools.islice(filter(is_a_word, itertools.product(*pieces)), swap.max_candidates)


def _unpadded(language_model, device, text):
    options = {"padding": True, "truncation": True, "max_length": 512, "return_tensors": "pt"}
    return language_model["tokenizer"](text, **options).to(device)
