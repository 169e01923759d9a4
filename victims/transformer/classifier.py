"""The model under test: texts in, logits out."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from textsiege.core.examples import Answer
from textsiege.core.text import Text
from textsiege.core.truncation import TruncationWindow, truncation_of
from textsiege.core.victim import Victim
from textsiege.victims.seeding import without_cudnn_attention
from textsiege.victims.transformer.add_ons import Mimic, Prefix
from textsiege.victims.transformer.architectures import (
    NO_TOKEN,
    add_to_embeddings,
    can_share_a_batch,
    encoder_layers,
    last_linear,
    needs_ids,
    output_logits,
    pooled,
    require_encoder_layers,
    temporary_pad_token,
)
from textsiege.victims.transformer.batching import (
    ScoreCache,
    TokenBudget,
    score_with_cache,
    to_finite_array,
)
from textsiege.victims.transformer.gradients import first_order_gains
from textsiege.victims.transformer.outputs import class_names, select_columns
from textsiege.victims.transformer.packed import Noise, PackedEncoder
from textsiege.victims.transformer.packed_training import PackedTraining, has_no_hooks
from textsiege.victims.transformer.tokens import (
    Batch,
    Tokens,
    collate,
    in_parts,
    tokenise,
    tokenise_whole_words,
)

PROBE_TEXTS = ["A short text.", "A longer text, on which the two ways of scoring are compared."]

Criterion = Callable[[Tensor, Tensor], Tensor]  # the loss of logits against class numbers


class Classifier(nn.Module, Victim):
    """A transformers sequence classifier, with whatever its defence adds to it.

    A task's own head is a subclass, which overrides `read`, `targets`, `loss` or `logits`.
    """

    # Names the class in a stored config.json. A head's is the key that holds its settings there,
    # and starts with "textsiege_". An ordinary transformers model has none.
    kind: ClassVar[str] = ""
    auto_model: ClassVar[Any] = AutoModelForSequenceClassification
    problem_type: ClassVar[str] = "single_label_classification"  # for other loaders of its folder
    first_token_only: ClassVar[bool] = True  # which allows a shorter last layer
    is_plain: ClassVar[bool] = True  # its logits are those of the classes in its config
    has_low_precision: ClassVar[bool] = True
    has_gradients: ClassVar[bool] = True  # that an attack can follow
    emits_tags: ClassVar[bool] = False

    def __init__(self, model: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = tokenizer
        self.max_length = max_length
        self.mimic: Mimic | None = None
        self.synonyms: Any = None  # a defender's table, which is stored with the model
        self.module: nn.Module | None = None  # what a defender's `build` made
        self.needs_code = False  # only that `build` can make this model again
        self.temperature = 1.0
        # The model's output column for each of the data's classes, where the orders differ.
        self.columns: list[int] | None = None
        self.marker_ids: list[int] = []  # which no defence may mask or swap
        self.in_bfloat16 = False
        self.may_pack = True  # the packed pass ignores hooks and a replaced `forward`
        self.passes: int = 0
        self._budget = TokenBudget()
        self._packed_training: PackedTraining | None = None
        self._trains_in_bfloat16 = False

    @classmethod
    def output_names(cls, classes: Sequence[str], settings: Any) -> list[str]:
        """The name of each logit of a new head for these classes."""
        return list(classes)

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

    @property
    def caveat(self) -> str:
        """Shown beside the model's name, even where it is attacked as a checkpoint."""
        return "" if self.prefix is None else "reconstruction"

    @property
    def profile(self) -> dict[str, Any]:
        """Further figures for the report's table of costs."""
        return {}

    def attach(self, module: nn.Module | None, predicts: bool = True) -> None:
        """Take what a `build` returned. Even with None, it may have changed the model."""
        if not isinstance(module, nn.Module | None):
            raise TypeError(f"build returned a {type(module).__name__}. Return a torch.nn.Module")
        self.module = nn.Module() if module is None else module
        # A prefix is the only module that the packed pass and a model folder support.
        if predicts and self.prefix is None:
            self.needs_code = True
            self.may_pack = False

    @property
    def read_words(self) -> int | None:
        return self.max_length if self.tokenizer.truncation_side == "right" else None

    @property
    def truncation(self) -> TruncationWindow | None:
        if self.mimic is not None and self.read_words is None:  # a mimic reads from the start
            return None
        return truncation_of(self.tokenizer, self.max_length)

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        if truncation := self.truncation:
            texts = list(map(truncation.cut, texts))
        return self._tokenise(texts, self.max_length)

    def _tokenise(self, texts: Sequence[Text], max_length: int) -> list[Tokens]:
        reader: Callable[..., list[Tokens]] = tokenise
        if self.mimic is not None:
            reader = partial(tokenise_whole_words, reading=self.mimic.reading)
        return [row for part in in_parts(texts) for row in reader(self.tokenizer, part, max_length)]

    def batch(self, rows: Sequence[Tokens]) -> Batch:
        return collate(rows, self.tokenizer.pad_token_id or 0, self.device)

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[Answer]
    ) -> Any:
        """A model may draw something for each batch, such as a ranker's negatives."""
        return self.batch(rows)

    def constant_loss(self, texts: Sequence[Text], labels: Sequence[Answer]) -> float:
        """The lowest mean loss of a model that ignores the texts."""
        return entropy(labels)

    def save_parts(self, folder: Path) -> None:
        """Write any further files that it needs to be loaded again."""

    def load_parts(self, folder: Path) -> None:
        """Read those files, if its model is one of transformers'."""

    def targets(self, labels: Sequence[Answer], batch: Batch) -> Any:
        """A batch's right answers, as `loss` takes them."""
        return batch.ids.new_tensor(labels)

    def loss(self, logits: Tensor, targets: Any, criterion: Criterion) -> Tensor:
        return criterion(logits, targets)

    def embed(self, batch: Batch) -> Tensor:
        """The word-embedding lookup alone, before positions, segments and LayerNorm."""
        embeddings = self.model.get_input_embeddings()(batch.ids)
        if self.mimic is None or not batch.spelled:
            return embeddings
        rows, positions, words = zip(*batch.spelled, strict=True)
        where = tuple(torch.tensor(axis, device=embeddings.device) for axis in (rows, positions))
        return embeddings.index_put(where, self.mimic.vectors(words, self.tokenizer))

    @contextmanager
    def training_mode(
        self, *, packed: bool, in_bfloat16: bool, sparse_lookup: bool = False
    ) -> Iterator[None]:
        """Make `forward` packed where the model allows it, and multiply in bfloat16, if asked."""
        if packed and self.may_pack and encoder_layers(self.model):
            self._packed_training = PackedTraining(self.model, sparse_lookup, self.first_token_only)
        self._trains_in_bfloat16 = in_bfloat16
        try:
            yield
        finally:
            self._packed_training = None
            self._trains_in_bfloat16 = False

    def forward(self, batch: Batch, delta: Tensor | None = None) -> Tensor:
        """Logits, with `delta` added to the word embeddings."""
        if not self._trains_in_bfloat16:
            return self._forward(batch, delta)
        with self._training_precision(), without_cudnn_attention():
            return self._forward(batch, delta).float()

    def _forward(self, batch: Batch, delta: Tensor | None) -> Tensor:
        packer = self._packed_training
        # A prefix's own hooks are on the model itself.
        hooked = (self.model.base_model if self.prefix else self.model).modules()
        if packer is None or not has_no_hooks(hooked):
            return self._forward_padded(batch, delta)
        layout = packer.layout_of(batch.mask)
        if self.mimic is None:
            words = packer.words(layout.packed(batch.ids))
        else:
            words = layout.packed(self.embed(batch))
        if delta is not None:
            words = words + layout.packed(delta.expand(*batch.ids.shape, words.shape[1]))
        prefix = None if self.prefix is None else self.prefix.for_texts(len(batch.ids))
        segments = layout.packed(batch.segments) * self._has_segments
        return self._outputs(packer.logits(words, segments, layout, prefix))

    def _forward_padded(self, batch: Batch, delta: Tensor | None) -> Tensor:
        inputs = {"attention_mask": batch.mask}
        if self._has_segments:
            inputs["token_type_ids"] = batch.segments
        adding: AbstractContextManager[None] = nullcontext()
        if delta is not None and needs_ids(self.model):
            inputs["input_ids"] = batch.ids
            adding = add_to_embeddings(self.model, delta)
        elif delta is not None:
            inputs["inputs_embeds"] = self.embed(batch) + delta
        elif self.mimic is not None:
            inputs["inputs_embeds"] = self.embed(batch)
        else:
            inputs["input_ids"] = batch.ids
        padding = (self.tokenizer.pad_token_id or 0) if len(batch.ids) > 1 else NO_TOKEN
        with adding, temporary_pad_token(self.model, padding):
            return self._outputs(self.model(**inputs).logits)

    @torch.no_grad()
    def absorb_temperature(self) -> None:
        """Move the temperature into the weights, so that any loader gets the same logits."""
        if self.temperature != 1:
            for weights in last_linear(self.model).parameters():
                weights.div_(self.temperature)
            self.temperature = 1.0

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        """Score texts with dropout off.

        Searches pass the same `seen` to every call: texts that the model cannot tell apart are
        then scored once, and tie exactly even where rounding depends on the batch.
        """
        self.passes += len(texts)
        return score_with_cache(self.read(texts), self.logits_of, seen)

    def logits_of(
        self, rows: Sequence[Tokens], given: Tensor | None = None, noise: Noise | None = None
    ) -> np.ndarray:
        """Score tokenised rows. `given` holds the vectors that their `Tokens.given` refer to."""
        if self.training:
            self.eval()
        numbers, scores = zip(*self.scored(rows, given, noise), strict=True)
        return np.concatenate(scores)[np.concatenate(numbers).argsort()]

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        if not self.has_gradients:
            raise NotImplementedError("attacks cannot use this network's gradients")
        return first_order_gains(self, text, others, label)

    def scored(
        self, rows: Sequence[Tokens], given: Tensor | None = None, noise: Noise | None = None
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """The forward passes alone, as batches of (row numbers, logits)."""
        packs = given is not None or noise or (self.may_pack and encoder_layers(self.model))
        run = partial(self._packed, self._encoder(given, noise)) if packs else self._plain
        if packs and not self._has_segments:
            rows = [row._replace(segments=[0] * len(row.ids)) for row in rows]
        # Some architectures answer differently when padded, so the plain path has no padding.
        for numbers, scores in self._budget.batches(rows, run, self.device, bool(packs)):
            yield numbers, to_finite_array(scores)

    @torch.no_grad()
    def _encoder(self, given: Tensor | None, noise: Noise | None) -> PackedEncoder:
        prefix = None if self.prefix is None else self.prefix()
        spell = partial(self.mimic.vectors, tokenizer=self.tokenizer) if self.mimic else None
        return PackedEncoder(require_encoder_layers(self.model), prefix, spell, given, noise)

    def _plain(self, rows: list[Tokens]) -> Tensor:
        if not can_share_a_batch(self.model, rows):
            return torch.cat([self._plain([row]) for row in rows])
        with self._autocast(), temporary_pad_token(self.model):
            return self(self.batch(rows))

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        with self._autocast():
            states = encoder.first_states(rows)
        # The head is outside the autocast: in bfloat16, close candidates would tie.
        states = pooled(self.model, states.to(self.table.dtype))
        return self._outputs(output_logits(self.model, states).to(states.dtype)[: len(rows)])

    def _training_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._trains_in_bfloat16)

    def _outputs(self, logits: Tensor) -> Tensor:
        if logits.shape[-1] == 1:  # the softmax of [0, z] is the sigmoid of z
            logits = nn.functional.pad(logits, (1, 0))
        logits = logits / self.temperature
        return logits if self.columns is None else select_columns(logits, self.columns)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16)

    @property
    def _has_segments(self) -> bool:
        named = "token_type_ids" in self.tokenizer.model_input_names
        return named and self.model.config.model_type != "distilbert"


class TokenLevelClassifier(Classifier):
    """A transformers token classifier, scored only at each row's `firsts`."""

    auto_model = AutoModelForTokenClassification
    first_token_only = False
    is_plain = False
    truncation = None

    def forward(self, batch: Batch, delta: Tensor | None = None) -> Tensor:
        logits = super().forward(batch, delta)
        is_packed = logits.ndim == 2
        sizes = batch.mask.sum(dim=1).tolist() if is_packed else [logits.shape[1]] * len(logits)
        return self.combine(logits.flatten(0, -2)[_flat_positions(batch.firsts, sizes)])

    def combine(self, logits: Tensor) -> Tensor:
        """The model's outputs, from a row of logits for each of the `firsts`."""
        return logits

    def _packed(self, encoder: PackedEncoder, rows: list[Tokens]) -> Tensor:
        with self._autocast():
            states = torch.cat([run.flatten(0, 1) for run in encoder.all_states(rows)])
        places = _flat_positions([row.firsts for row in rows], [len(row.ids) for row in rows])
        logits = output_logits(self.model, states[places]).to(self.table.dtype)
        return self.combine(self._outputs(logits))


def _flat_positions(firsts: Sequence[tuple[int, ...]], sizes: Sequence[int]) -> list[int]:
    """The index of each position once rows of these sizes are laid end to end."""
    starts = np.cumsum([0, *sizes]).tolist()
    return [start + first for start, own in zip(starts, firsts, strict=False) for first in own]


def entropy(values: Sequence[Any]) -> float:
    shares = (count / len(values) for count in Counter(values).values())
    return -sum(share * math.log(share) for share in shares)
