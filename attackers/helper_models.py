"""The sentence encoder and the masked language model, fed length-sorted batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from .base import ResourceError
from .engine import Remembered

CACHED_SENTENCES = 200_000  # 300 MB; defenders are attacked with many of the same candidates
CACHED_PREDICTIONS = 4_096


class MeanEncoder:
    """A sentence-transformers model: the mean of the last layer over real tokens."""

    max_length = 256

    def __init__(self, folder: Path, device: str) -> None:
        self._model, self._tokenizer, _ = _load(AutoModel, folder, device)
        self.encode = Remembered(self._encode, CACHED_SENTENCES)

    @torch.no_grad()
    def _encode(self, texts: list[str]) -> list[np.ndarray]:
        vectors: dict[int, np.ndarray] = {}
        for indices, inputs in _batches(self._model, self._tokenizer, texts, self.max_length):
            mask = inputs["attention_mask"].unsqueeze(-1)
            means = (self._model(**inputs).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
            vectors.update(zip(indices, map(np.copy, means.cpu().numpy()), strict=True))
        return [vectors[index] for index in range(len(texts))]


class MaskedLM:
    """Ranks the vocabulary at each position of a text, or at its mask."""

    def __init__(self, folder: Path, device: str) -> None:
        try:
            self._model, self.tokenizer, missing = _load(AutoModelForMaskedLM, folder, device)
        except ValueError as error:
            raise ResourceError("it is not a masked language model.") from error
        if missing:
            raise ResourceError(f"it is not a masked language model: it lacks {missing[0]}.")
        self.max_length = min(512, self._model.config.max_position_embeddings)
        self.model_type = self._model.config.model_type
        if self.model_type == "distilbert":  # the same word pieces, but TextAttack refuses the name
            self.model_type = "bert"
        if self.model_type not in ("bert", "roberta"):
            raise ResourceError("it must be a BERT, DistilBERT or RoBERTa masked language model.")
        # A question is (text, position or None for all, how many); the answer has a row a position.
        self.best_tokens = Remembered(self._best_tokens, CACHED_PREDICTIONS)

    def mask_position(self, text: str) -> int | None:
        ids = self.tokenizer(text, truncation=True, max_length=self.max_length)["input_ids"]
        return (
            ids.index(self.tokenizer.mask_token_id) if self.tokenizer.mask_token_id in ids else None
        )

    @torch.no_grad()
    def _best_tokens(self, questions: list[tuple[str, int | None, int]]) -> list[np.ndarray]:
        texts = [text for text, _, _ in questions]
        best = {}
        for indices, inputs in _batches(self._model, self.tokenizer, texts, self.max_length):
            lengths = inputs["attention_mask"].sum(dim=1).tolist()
            logits = self._model(**inputs).logits
            for index, length, scores in zip(indices, lengths, logits, strict=True):
                _, position, count = questions[index]
                wanted = scores[:length] if position is None else scores[position : position + 1]
                best[index] = wanted.topk(min(count, scores.shape[1])).indices.cpu().numpy()
        return [best[index] for index in range(len(questions))]


def _load(kind: Any, folder: Path, device: str) -> tuple[Any, Any, list[str]]:
    model, report = kind.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return model.to(device).eval(), tokenizer, sorted(report["missing_keys"])


def _batches(
    model: Any, tokenizer: Any, texts: list[str], max_length: int
) -> Iterator[tuple[list[int], dict[str, torch.Tensor]]]:
    rows = tokenizer(texts, truncation=True, max_length=max_length)["input_ids"]
    max_tokens, stretch = (8_192, 2.0) if model.device.type == "cuda" else (1_024, 1.15)
    order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    start = 0
    while start < len(order):
        width = len(rows[order[start]])
        fitting = order[start : start + max(1, max_tokens // width)]
        indices = [index for index in fitting if len(rows[index]) * stretch >= width]
        start += len(indices)
        ids = [rows[i] + [tokenizer.pad_token_id] * (width - len(rows[i])) for i in indices]
        lengths = torch.tensor([len(rows[index]) for index in indices])
        mask = (torch.arange(width) < lengths.unsqueeze(1)).long()
        inputs = {"input_ids": torch.tensor(ids), "attention_mask": mask}
        yield indices, {name: tensor.to(model.device) for name, tensor in inputs.items()}
