"""What some architectures need, to answer in a batch as transformers does on one text."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

from textsiege.defenders.model.tokens import Tokens

UNSTATED_POSITIONS = 512
NO_TOKEN = -1


def most_tokens(model: Any) -> int:
    """The length of the longest text that the model has positions for."""
    positions = getattr(model.config, "max_position_embeddings", 0)
    if positions <= 0:
        return UNSTATED_POSITIONS
    # At least 2 for any RoBERTa, since the keys of stored results hold that length.
    reserved = 2 if "roberta" in model.config.model_type else 0
    for name, table in model.named_modules():
        padding = getattr(table, "padding_idx", None)
        if name.endswith(".position_embeddings") and padding is not None:
            reserved = max(reserved, padding + 1)  # its positions start after that row
    adapter = getattr(model, "active_peft_config", None)
    return positions - reserved - getattr(adapter, "num_virtual_tokens", 0)


def can_share_a_batch(model: Any, rows: Sequence[Tokens]) -> bool:
    """BART and T5 refuse a batch whose rows differ in their number of end tokens."""
    if not model.config.is_encoder_decoder:
        return True
    return len({row.ids.count(model.config.eos_token_id) for row in rows}) == 1


@contextmanager
def knowing_nothing_is_padded(model: Any) -> Iterator[None]:
    """A decoder takes a batch only if it has a padding token. Lend it one that no text holds.

    With the tokenizer's, it would pass over that token at the end of a text.
    """
    if model.config.pad_token_id is not None:
        yield
        return
    try:
        model.config.pad_token_id = NO_TOKEN
        yield
    finally:
        model.config.pad_token_id = None


def needs_ids(model: Any) -> bool:
    """Whether it looks in the ids for the token to classify, so that embeddings will not do."""
    is_decoder = hasattr(model, "score")
    return is_decoder or model.config.is_encoder_decoder or model.config.model_type == "longformer"


@contextmanager
def adding_to_embeddings(model: Any, delta: Tensor) -> Iterator[None]:
    """Add `delta` to the word embeddings of one forward pass that is given ids."""
    deltas = [delta]
    if model.config.is_encoder_decoder:  # its decoder reads the text too, one place later
        deltas.append(nn.functional.pad(delta[:, :-1], (0, 0, 1, 0)))

    def add(_table: nn.Module, _ids: Any, embeddings: Tensor) -> Tensor:
        if not deltas:
            return embeddings
        padding = embeddings.shape[1] - delta.shape[1]  # Longformer fills up its window
        return embeddings + nn.functional.pad(deltas.pop(0), (0, 0, 0, padding))

    tables = {model.get_input_embeddings()}
    tables |= {table for name, table in model.named_modules() if name.endswith(".embed_tokens")}
    with ExitStack() as hooks:
        for table in tables:
            hooks.enter_context(table.register_forward_hook(add))
        yield
