"""The model under test: texts in, logits out."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textsiege.core.examples import Answer
from textsiege.core.reach import Reach, reach_of
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.defenders.model.heads import SEQUENCE, Head
from textsiege.defenders.model.synonyms import Synonyms
from textsiege.defenders.objective import Objective
from textsiege.victims.seeding import without_cudnn_attention
from textsiege.victims.transformer.add_ons import Mimic, Prefix, attending_to
from textsiege.victims.transformer.architectures import (
    adding_to_embeddings,
    anatomy_of,
    can_share_a_batch,
    classify,
    knowing_nothing_is_padded,
    last_linear,
    needs_ids,
    required_anatomy,
    widened,
)
from textsiege.victims.transformer.batching import TokenBudget, scored_once
from textsiege.victims.transformer.gradients import first_order_gains
from textsiege.victims.transformer.outputs import class_names, selected
from textsiege.victims.transformer.packed import Noise, PackedEncoder
from textsiege.victims.transformer.packed_training import PackedTraining, is_untouched
from textsiege.victims.transformer.tokens import (
    Batch,
    Tokens,
    collate,
    in_parts,
    tokenise_whole_words,
)

TRIAL_TEXTS = ["A short text.", "A longer text, on which the two ways of scoring are compared."]


class Classifier(nn.Module, Victim):
    """A transformers classifier, with whatever its defence adds to it."""

    def __init__(self, model: Any, tokenizer: Any, max_length: int, head: Head = SEQUENCE) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.head = head
        self.mimic: Mimic | None = None
        self.synonyms: Synonyms | None = None
        self.module: nn.Module | None = None  # what a defender's `build` made
        self.needs_code = False  # only that `build` can make this model again
        self.temperature = 1.0
        # The model's output column for each of the data's classes, where the orders differ.
        self.columns: list[int] | None = None
        self.marker_ids: list[int] = []  # which no defence may mask or swap
        self.in_bfloat16 = False
        # The packed pass does not see hooks or a replaced `forward`.
        self.may_pack = head.first_token_only
        self.passes: int = 0
        self._budget = TokenBudget()
        self._packed_training: PackedTraining | None = None
        self._trains_in_bfloat16 = False

    @property
    def table(self) -> Tensor:
        """The word embeddings, one row a token."""
        return self.model.get_input_embeddings().weight

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device  # CANINE has no table

    @property
    def classes(self) -> list[str]:
        """The model's own names for its classes, in its own order."""
        return class_names(self.model.config)

    @property
    def prefix(self) -> Prefix | None:
        return self.module if isinstance(self.module, Prefix) else None

    def attach(self, module: nn.Module | None, predicts: bool = True) -> None:
        """Take what a `build` returned. Even with None, it may have changed the model."""
        if not isinstance(module, nn.Module | None):
            raise TypeError(f"build returned a {type(module).__name__}. Return a torch.nn.Module")
        self.module = nn.Module() if module is None else module
        # A prefix is the one module that the packed pass and a model folder know.
        if predicts and self.prefix is None:
            self.needs_code = True
            self.may_pack = False

    @property
    def read_words(self) -> int | None:
        return self.max_length if self.tokenizer.truncation_side == "right" else None

    @property
    def reach(self) -> Reach | None:
        # Another head may read a text in its own way, and a mimic always reads from the start.
        if self.head != SEQUENCE or (self.mimic is not None and self.read_words is None):
            return None
        return reach_of(self.tokenizer, self.max_length)

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        if reach := self.reach:
            texts = list(map(reach.cut, texts))
        return self.tokenised(texts, self.max_length)

    def tokenised(self, texts: Sequence[Text], max_length: int) -> list[Tokens]:
        reader = self.head.encode if self.mimic is None else tokenise_whole_words
        return [row for part in in_parts(texts) for row in reader(self.tokenizer, part, max_length)]

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        return collate(rows, self.tokenizer.pad_token_id or 0, self.device)

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[Answer]
    ) -> Any:
        """A model may draw something for each batch, such as a ranker's negatives."""
        return self.batch(rows)

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[Answer]) -> float:
        return self.head.constant_loss(texts, labels)

    def save_parts(self, folder: Path) -> None:
        """Write what else it needs to be loaded again."""

    def load_parts(self, folder: Path) -> None:
        """Read those, if its model is one of transformers'."""

    def targets(self, labels: Sequence[Answer], batch: Batch) -> Any:
        return self.head.targets(labels, batch, class_names(self.model.config))

    def loss(
        self, logits: Tensor, targets: Any, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        return self.head.loss(logits, targets, objective, log)

    def embed(self, batch: Batch) -> Tensor:
        """The word-embedding lookup alone, before positions, segments and LayerNorm."""
        embeddings = self.model.get_input_embeddings()(batch.ids)
        if self.mimic is None or not batch.spelled:
            return embeddings
        rows, positions, words = zip(*batch.spelled, strict=True)
        where = tuple(torch.tensor(axis, device=embeddings.device) for axis in (rows, positions))
        return embeddings.index_put(where, self.mimic.vectors(words, self.tokenizer))

    @contextmanager
    def training_passes(
        self, *, packed: bool, in_bfloat16: bool, sparse_lookup: bool = False
    ) -> Iterator[None]:
        """Meanwhile, `forward` is packed where it can be, and multiplies in bfloat16, if asked."""
        if packed and self.may_pack and anatomy_of(self.model):
            self._packed_training = PackedTraining(
                self.model, sparse_lookup, self.head.first_token_only
            )
        self._trains_in_bfloat16 = in_bfloat16
        try:
            yield
        finally:
            self._packed_training = None
            self._trains_in_bfloat16 = False

    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        """Logits, with `delta` added to the embeddings and `prefix` in place of the model's own."""
        if not self._trains_in_bfloat16:
            return self._forward(batch, delta, prefix)
        with torch.autocast(self.device.type, torch.bfloat16), without_cudnn_attention():
            return self._forward(batch, delta, prefix).float()

    def _forward(self, batch: Batch, delta: Tensor | None, prefix: Tensor | None) -> Tensor:
        packer = self._packed_training
        # A prefix's own hooks are on the model itself.
        hooked = (self.model.base_model if self.prefix else self.model).modules()
        if packer is None or not is_untouched(hooked):
            return self._forward_padded(batch, delta, prefix)
        layout = packer.layout_of(batch.mask)
        if self.mimic is None:
            words = packer.words(layout.packed(batch.ids))
        else:
            words = layout.packed(self.embed(batch))
        if delta is not None:
            words = words + layout.packed(delta.expand(*batch.ids.shape, words.shape[1]))
        if prefix is None and self.prefix is not None:
            prefix = self.prefix.for_texts(len(batch.ids))
        segments = layout.packed(batch.segments) * self._has_segments
        return self._outputs(packer.logits(words, segments, layout, prefix))

    def _forward_padded(self, batch: Batch, delta: Tensor | None, prefix: Tensor | None) -> Tensor:
        inputs = {"attention_mask": batch.mask}
        if self._has_segments:
            inputs["token_type_ids"] = batch.segments
        adding: AbstractContextManager[None] = nullcontext()
        if delta is not None and needs_ids(self.model):
            inputs["input_ids"] = batch.ids
            adding = adding_to_embeddings(self.model, delta)
        elif delta is not None:
            inputs["inputs_embeds"] = self.embed(batch) + delta
        elif self.mimic is not None:
            inputs["inputs_embeds"] = self.embed(batch)
        else:
            inputs["input_ids"] = batch.ids
        with adding, self._attending_to(prefix, batch):
            return self._outputs(self.model(**inputs).logits)

    @torch.no_grad()
    def absorb_temperature(self) -> None:
        """Move the temperature into the weights, so that any loader gets the same logits."""
        if self.temperature != 1:
            for weights in last_linear(self.model).parameters():
                weights.div_(self.temperature)
            self.temperature = 1.0

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        """Score texts with dropout off.

        Searches pass the same `seen` to every call: texts that the model cannot tell apart are
        then scored once, and tie exactly even where rounding depends on the batch.
        """
        self.passes += len(texts)
        return scored_once(self.read(texts), self.logits_of, seen)

    def logits_of(
        self, rows: Sequence[Tokens], given: Tensor | None = None, noise: Noise | None = None
    ) -> np.ndarray:
        """Score tokenised rows. `given` holds the vectors that their `Tokens.given` refer to."""
        if self.training:
            self.eval()
        numbers, scores = zip(*self.scored(rows, given, noise), strict=True)
        logits = np.concatenate(scores)[np.concatenate(numbers).argsort()]
        if not np.isfinite(logits).all():
            raise FloatingPointError("the model gave logits that are not finite")
        return logits

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return first_order_gains(self, text, others, label)

    def scored(
        self, rows: Sequence[Tokens], given: Tensor | None = None, noise: Noise | None = None
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """The forward passes alone, as batches of (row numbers, logits)."""
        packs = given is not None or noise or (self.may_pack and anatomy_of(self.model))
        run = partial(self._packed, self._encoder(given, noise)) if packs else self._plain
        # Some architectures answer differently when padded, so the plain path has no padding.
        for numbers, scores in self._budget.batches(rows, run, self.device, bool(packs)):
            yield numbers, scores.cpu().double().numpy()

    @torch.no_grad()
    def _encoder(self, given: Tensor | None, noise: Noise | None) -> PackedEncoder:
        prefix = None if self.prefix is None else self.prefix()
        spell = partial(self.mimic.vectors, tokenizer=self.tokenizer) if self.mimic else None
        return PackedEncoder(required_anatomy(self.model), prefix, spell, given, noise)

    def _plain(self, rows: list[Tokens]) -> Tensor:
        if not can_share_a_batch(self.model, rows):
            return torch.cat([self._plain([row]) for row in rows])
        with self._autocast(), knowing_nothing_is_padded(self.model):
            return self(self.batch(rows))

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        if not self._has_segments:
            rows = [row._replace(segments=[0] * len(row.ids)) for row in rows]
        with self._autocast():
            states = encoder.first_states(rows)
        # The head is outside the autocast: in bfloat16, close candidates would tie.
        return self._outputs(classify(self.model, states.to(self.table.dtype))[: len(rows)])

    def _attending_to(self, prefix: Tensor | None, batch: Batch) -> AbstractContextManager[None]:
        if prefix is None:
            return nullcontext()
        if self.prefix is not None:
            return self.prefix.replaced_by(prefix)
        return attending_to(self.model, prefix, batch.mask)

    def _training_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._trains_in_bfloat16)

    def _outputs(self, logits: Tensor) -> Tensor:
        if logits.shape[-1] == 1:  # the softmax of [0, z] is the sigmoid of z
            logits = nn.functional.pad(logits, (1, 0))
        logits = logits / self.temperature
        return logits if self.columns is None else selected(logits, self.columns)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16)

    @property
    def _has_segments(self) -> bool:
        named = "token_type_ids" in self.tokenizer.model_input_names
        return named and self.model.config.model_type != "distilbert"


class AtFirsts(Classifier):
    def forward(
        self, batch: Batch, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        logits = super().forward(batch, delta, prefix)
        is_packed = logits.ndim == 2
        sizes = batch.mask.sum(dim=1).tolist() if is_packed else [logits.shape[1]] * len(logits)
        return self.gathered(logits.flatten(0, -2)[_places(batch.firsts, sizes)])

    def gathered(self, logits: Tensor) -> Tensor:
        """The model's outputs, from a row of logits for each of the `firsts`."""
        return logits

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        if not self._has_segments:
            rows = [row._replace(segments=[0] * len(row.ids)) for row in rows]
        with self._autocast():
            states = torch.cat([run.flatten(0, 1) for run in encoder.all_states(rows)])
        places = _places([row.firsts for row in rows], [len(row.ids) for row in rows])
        last = last_linear(self.model)
        # In float32, a product with only a few columns rounds by the row's place in the batch.
        logits = widened(states[places]) @ widened(last.weight).T + last.bias
        return self.gathered(self._outputs(logits.to(self.table.dtype)))


def _places(firsts: Sequence[tuple[int, ...]], sizes: Sequence[int]) -> list[int]:
    """Among the tokens of rows of these sizes, laid end to end."""
    starts = np.cumsum([0, *sizes]).tolist()
    return [start + first for start, own in zip(starts, firsts, strict=False) for first in own]
