"""A language model as a classifier. A class's logit is the log-probability of its answer."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, DynamicCache

from textsiege.core.errors import ModelError
from textsiege.core.text import Text, fields_of
from textsiege.core.victim import Victim
from textsiege.victims.settings import Prompt, filled
from textsiege.victims.transformer.batching import TokenBudget, score_with_cache
from textsiege.victims.transformer.loading import read_config, read_tokenizer, read_weights
from textsiege.victims.transformer.tokens import Tokens

MOST_ROWS = 64  # in a batch, since each has its own copy of the template's keys and values


class PromptedVictim(Victim):
    def __init__(self, model: Any, tokenizer: Any, prompt: Prompt) -> None:
        self.model = model.eval()
        self.passes: int = 0
        self._tokenizer = tokenizer
        self._prompt = prompt
        self._budget = TokenBudget()
        self._answers = tokenizer(prompt.answers, add_special_tokens=False)["input_ids"]
        if not all(self._answers) or len(set(map(tuple, self._answers))) < len(self._answers):
            raise ModelError("its tokenizer cannot tell the answers apart. Choose others.")

    @property
    def prompting(self) -> str:
        return "in its chat template" if self._tokenizer.chat_template else "with no chat template"

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        self.passes += len(texts)
        return score_with_cache(texts, self._scored, seen)

    def _scored(self, texts: list[Text]) -> np.ndarray:
        raise NotImplementedError

    def _encoded(self, texts: Sequence[Text]) -> list[list[int]]:
        """Each whole prompt, since a text's first token may merge with the template's last."""
        prompts = [filled(self._prompt.template, self._shortened(text)) for text in texts]
        if not self._tokenizer.chat_template:
            return self._tokenizer(prompts)["input_ids"]
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        return self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, return_dict=True
        )["input_ids"]

    def _shortened(self, text: Text) -> Text:
        """Only the text is cut, so that the question after it is still asked."""
        most = self._prompt.max_length

        def start(part: str) -> str:
            if len(part.encode()) < most:
                return part
            ids = self._tokenizer(part[: 100 * most], add_special_tokens=False)["input_ids"]
            is_whole = len(ids) <= most and len(part) <= 100 * most
            return part if is_whole else self._tokenizer.decode(ids[:most])

        first, *second = map(start, fields_of(text))
        return (first, second[0]) if second else first

    def _in_batches(self, rows: list[list[int]], run: Any) -> np.ndarray:
        """Rows of one length at a time, so that nothing is padded."""
        device = self.model.device
        logits = np.empty((len(rows), len(self._answers)))

        def scores(batch: list[Tokens]) -> Tensor:
            ids = torch.tensor([row.ids for row in batch], device=device)
            return torch.cat([run(part) for part in ids.split(MOST_ROWS)])

        tokens = [Tokens(ids, []) for ids in rows]
        for numbers, found in self._budget.batches(tokens, scores, device, mixed_lengths=False):
            logits[numbers] = found.cpu().double().numpy()
        if not np.isfinite(logits).all():
            raise FloatingPointError("the model gave logits that are not finite")
        return logits


def _log_probability(logits: Tensor, tokens: list[int]) -> Tensor:
    """Of these tokens in turn, given the logits before each."""
    return logits.log_softmax(dim=-1)[:, range(len(tokens)), tokens].sum(dim=1)


def _shared_length(first: list[int], second: list[int]) -> int:
    differing = (n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(first), len(second)))


class CausalVictim(PromptedVictim):
    """The keys and values of the template's start are computed once."""

    def __init__(self, model: Any, tokenizer: Any, prompt: Prompt) -> None:
        super().__init__(model, tokenizer, prompt)
        first, second = self._encoded(["a", "1"])
        self._start = first[: _shared_length(first, second)]
        self._states: list[tuple[Tensor, Tensor]] = []
        if self._start:
            cache = DynamicCache()
            with torch.no_grad():
                model.base_model(
                    torch.tensor([self._start], device=model.device), past_key_values=cache
                )
            self._states = [(layer.keys, layer.values) for layer in cache.layers]

    def _scored(self, texts: list[Text]) -> np.ndarray:
        rows = self._encoded(texts)
        shared = np.array([_shared_length(self._start, row[:-1]) for row in rows])
        logits = np.empty((len(rows), len(self._answers)))
        for length in np.unique(shared).tolist():
            [numbers] = np.nonzero(shared == length)
            rests = [rows[number][length:] for number in numbers]
            logits[numbers] = self._in_batches(rests, partial(self._after_start, length))
        return logits

    def _after_start(self, length: int, ids: Tensor) -> Tensor:
        cache = DynamicCache()
        for layer, states in enumerate(self._states if length else ()):
            keys, values = (each[:, :, :length].expand(len(ids), -1, -1, -1) for each in states)
            cache.update(keys, values, layer)
        last = self.model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1).logits[
            :, -1:
        ]
        scores = []
        for answer in self._answers:
            logits = last
            if answer[1:]:
                begun = ids.new_tensor(answer[:-1]).expand(len(ids), -1)
                later = self.model(begun, past_key_values=cache, use_cache=True).logits
                logits = torch.cat([last, later], dim=1)
                cache.crop(-begun.shape[1])
            scores.append(_log_probability(logits, answer))
        return torch.stack(scores, dim=1)


class Seq2SeqVictim(PromptedVictim):
    """The encoder reads in both directions, so no part of the template can be reused."""

    def _scored(self, texts: list[Text]) -> np.ndarray:
        return self._in_batches(self._encoded(texts), self._decoded)

    def _decoded(self, ids: Tensor) -> Tensor:
        encoded = self.model.get_encoder()(input_ids=ids)
        start = self.model.config.decoder_start_token_id
        by_beginning: dict[tuple[int, ...], Tensor] = {}
        scores = []
        for answer in self._answers:
            if (begun := (start, *answer[:-1])) not in by_beginning:
                inputs = ids.new_tensor(begun).expand(len(ids), -1)
                outputs = self.model(
                    encoder_outputs=encoded, decoder_input_ids=inputs, use_cache=False
                )
                by_beginning[begun] = outputs.logits
            scores.append(_log_probability(by_beginning[begun], answer))
        return torch.stack(scores, dim=1)


def load_prompted(folder: Path, prompt: Prompt, device: str) -> PromptedVictim:
    config = read_config(folder)
    is_seq2seq = config.is_encoder_decoder
    model, missing = read_weights(
        folder, AutoModelForSeq2SeqLM if is_seq2seq else AutoModelForCausalLM
    )
    kinds = " ".join(config.architectures or ())
    if missing or "MaskedLM" in kinds or "Classification" in kinds:
        raise ModelError(
            'it is not a model that writes text. For a classifier, use the kind "checkpoint".'
        )
    victim = Seq2SeqVictim if is_seq2seq else CausalVictim
    return victim(model.to(device), read_tokenizer(folder, config), prompt)
