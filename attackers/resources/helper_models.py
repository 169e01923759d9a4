"""The sentence encoder and the masked language model, pooled and cached."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoTokenizer,
)

from textsiege.attackers.base import ResourceError
from textsiege.attackers.engine import BatchedCache
from textsiege.core.truncation import truncation_of
from textsiege.victims.transformer.safe_loading import (
    WEIGHTS_OPTIONS,
    missing_weights,
    readable_config,
    readable_weights,
    tokenizer_options,
)

# From token ids to a model's last layer, as blocks of (row numbers, their states) of one length.
States = Callable[[Sequence[list[int]]], Iterator[tuple[list[int], Tensor]]]
# A faster way to a model's states, if it has one.
Shortcut = Callable[[Any], States | None]

SENTENCEPIECE = "xlm-roberta"  # the one type of masked LM with such a tokenizer
CACHED_SENTENCES = 200_000  # 300 MB; defenders are attacked with many of the same candidates
CACHED_PREDICTIONS = 4_096
CACHED_STATES = 256  # as many texts as can be under attack at once
CUDA_FACTOR = 4  # of both, and of the head's rows at a time, for its 1,024 examples at once
HEAD_ROWS = 16  # at a time, and never fewer, so that rounding does not depend on the batch


def no_shortcut(model: Any) -> None:
    return None


class MeanEncoder:
    """A sentence-transformers model: the mean of the last layer."""

    max_length = 256

    def __init__(self, folder: Path, device: str, shortcut: Shortcut = no_shortcut) -> None:
        model, self._tokenizer, missing = _load(AutoModel, folder, _config(folder), device)
        if lacking := [name for name in missing if "pooler" not in name]:
            raise ResourceError(f"the sentence encoder's weights lack {lacking[0]}.")
        self.states = shortcut(model) or partial(_plain_states, model)
        self.truncation = truncation_of(self._tokenizer, self.max_length)
        self.encode = BatchedCache(self._encode, CACHED_SENTENCES)

    def _encode(self, texts: list[str]) -> list[np.ndarray]:
        numbers = []
        means = []
        for block_numbers, block in self.states(_ids(self._tokenizer, texts, self.max_length)):
            numbers += block_numbers
            means.append(block.mean(dim=1))
        return list(map(np.copy, torch.cat(means).cpu().numpy()[np.argsort(numbers)]))


class MaskedLM:
    """Ranks the vocabulary at chosen positions of a text."""

    def __init__(self, folder: Path, device: str, shortcut: Shortcut = no_shortcut) -> None:
        config = _config(folder)
        if type(config) not in MODEL_FOR_MASKED_LM_MAPPING:
            raise ResourceError("it is not a masked language model.")
        self._model, self.tokenizer, missing = _load(AutoModelForMaskedLM, folder, config, device)
        if missing:
            raise ResourceError(f"it is not a masked language model: it lacks {missing[0]}.")
        self.max_length = min(512, self._model.config.max_position_embeddings)
        self.model_type = self._model.config.model_type
        if self.model_type == "distilbert":  # the same word pieces, but TextAttack refuses the name
            self.model_type = "bert"
        if self.model_type not in ("bert", "roberta", SENTENCEPIECE):
            raise ResourceError("it must be a BERT, DistilBERT, RoBERTa or XLM-R model.")
        self.states = shortcut(self._model) or partial(_plain_states, self._model)
        self._factor = CUDA_FACTOR if device.startswith("cuda") else 1
        # A question is (text, positions, how many). The answer has a row for each position in it.
        self.best_tokens = BatchedCache(self._best_tokens, CACHED_PREDICTIONS * self._factor)
        # BERT-Attack asks about the next word of the same text whenever an edit did not help.
        self._text_states = BatchedCache(self._read, CACHED_STATES * self._factor)

    def forget(self) -> None:
        self.best_tokens.forget()
        self._text_states.forget()

    def mask_position(self, text: str) -> int | None:
        [ids] = _ids(self.tokenizer, [text], self.max_length)
        mask = self.tokenizer.mask_token_id
        return ids.index(mask) if mask in ids else None

    @torch.no_grad()
    def scores(self, states: Tensor) -> Tensor:
        model = self._model
        if model.config.model_type == "distilbert":
            changed = model.vocab_layer_norm(model.activation(model.vocab_transform(states)))
            return model.vocab_projector(changed)
        return (model.cls if self.model_type == "bert" else model.lm_head)(states)

    def _read(self, texts: list[str]) -> list[Tensor]:
        states_by_number: dict[int, Tensor] = {}
        for numbers, block in self.states(_ids(self.tokenizer, texts, self.max_length)):
            states_by_number.update(zip(numbers, map(torch.clone, block), strict=True))
        return [states_by_number[number] for number in range(len(texts))]

    def _best_tokens(self, questions: list[tuple[str, range, int]]) -> list[np.ndarray]:
        text_states = self._text_states([text for text, _, _ in questions])
        wanted = [
            states[positions.start : positions.stop]
            for states, (_, positions, _) in zip(text_states, questions, strict=True)
        ]
        rows = torch.cat(wanted)
        padded = torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % HEAD_ROWS))
        most = min(max(count for _, _, count in questions), self._model.config.vocab_size)
        parts = padded.split(4 * HEAD_ROWS * self._factor)
        ranked = [self.scores(part).topk(most).indices for part in parts]
        best = torch.cat(ranked)[: len(rows)].cpu().split([len(states) for states in wanted])
        return [
            token_ids[:, :count].numpy().copy()
            for token_ids, (_, _, count) in zip(best, questions, strict=True)
        ]


def _config(folder: Path) -> Any:
    with readable_config(folder) as path:
        return AutoConfig.from_pretrained(path, trust_remote_code=False)


def _load(kind: Any, folder: Path, config: Any, device: str) -> tuple[Any, Any, list[str]]:
    with readable_weights(folder, config) as path:
        model, report = kind.from_pretrained(
            path, config=config, dtype=torch.float32, **WEIGHTS_OPTIONS
        )
    missing = missing_weights(model, report, folder)
    tokenizer = AutoTokenizer.from_pretrained(folder, **tokenizer_options(folder, config))
    return model.to(device).eval(), tokenizer, missing


def _ids(tokenizer: Any, texts: list[str], max_length: int) -> list[list[int]]:
    options = {"return_attention_mask": False, "return_token_type_ids": False}
    return tokenizer(texts, truncation=True, max_length=max_length, **options)["input_ids"]


@torch.no_grad()
def _plain_states(model: Any, rows: Sequence[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
    for number, ids in enumerate(rows):
        yield [number], model.base_model(torch.tensor([ids], device=model.device))[0]
