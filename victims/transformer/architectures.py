"""Differences between architectures: the BERT family under one set of names, and others' quirks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from textsiege.victims.transformer.tokens import Tokens

Map = Callable[[Tensor], Tensor]

FAMILIES = {"Bert", "Roberta", "XLMRoberta", "DistilBert"}
MODEL_SUFFIXES = ("Model", "ForMaskedLM", "ForSequenceClassification", "ForTokenClassification")
UNSTATED_POSITIONS = 512
NO_TOKEN = -1


class Layer(NamedTuple):
    query: Any
    key: Any
    value: Any
    out_proj: Map
    attention_norm: Map
    ffn_in: Map
    activation: Map
    ffn_out: Map
    output_norm: nn.Module

    @property
    def projections(self) -> tuple[Map, Map, Map]:
        return self.query, self.key, self.value


class EncoderLayers(NamedTuple):
    words: nn.Embedding
    segments: nn.Embedding | None
    positions: nn.Embedding
    first_position: int
    norm: nn.Module
    heads: int
    layers: list[Layer]


class Dropouts(NamedTuple):
    embeddings: nn.Dropout
    # Of the attention's weights, its output, and the feed-forward block's output.
    layers: list[tuple[nn.Dropout, nn.Dropout, nn.Dropout]]
    before_pooling: nn.Dropout
    after_pooling: nn.Dropout


def encoder_layers(model: Any) -> EncoderLayers | None:
    """The model's modules. None for another architecture, or a subclass, whose pass may differ."""
    kind = type(model)
    config = model.config
    if (
        not kind.__module__.startswith("transformers.models.")
        or kind.__name__ not in {family + task for family in FAMILIES for task in MODEL_SUFFIXES}
        or getattr(config, "position_embedding_type", "absolute") != "absolute"
        or getattr(config, "is_decoder", False)
        or getattr(config, "pruned_heads", None)
    ):
        return None
    body = model.base_model
    if config.model_type == "distilbert":
        layers = [_distilbert_layer(layer) for layer in body.transformer.layer]
    else:
        layers = [_bert_layer(layer) for layer in body.encoder.layer]
    return EncoderLayers(
        body.embeddings.word_embeddings,
        getattr(body.embeddings, "token_type_embeddings", None),
        body.embeddings.position_embeddings,
        config.pad_token_id + 1 if "roberta" in config.model_type else 0,
        body.embeddings.LayerNorm,
        config.num_attention_heads,
        layers,
    )


def require_encoder_layers(model: Any) -> EncoderLayers:
    if (encoder := encoder_layers(model)) is None:
        raise ValueError("this defender needs a plain BERT, RoBERTa or DistilBERT as its backbone")
    return encoder


def dropouts_of(model: Any) -> Dropouts:
    """The dropout modules of a BERT-family classifier."""
    body = model.base_model
    none = nn.Dropout(0.0)
    if model.config.model_type == "distilbert":
        layers = [
            (layer.attention.dropout, none, layer.ffn.dropout) for layer in body.transformer.layer
        ]
    else:
        layers = [
            (layer.attention.self.dropout, layer.attention.output.dropout, layer.output.dropout)
            for layer in body.encoder.layer
        ]
    if hasattr(model.classifier, "out_proj"):  # RoBERTa's head for a whole text
        return Dropouts(body.embeddings.dropout, layers, *[model.classifier.dropout] * 2)
    return Dropouts(body.embeddings.dropout, layers, none, model.dropout)


def last_linear(model: Any) -> nn.Linear:
    return getattr(model.classifier, "out_proj", model.classifier)


@contextmanager
def capture_outputs(*modules: nn.Module) -> Iterator[list[Tensor]]:
    """Collect the modules' outputs, in the order that a forward pass makes them."""
    outputs: list[Tensor] = []
    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(lambda *call: outputs.append(call[2])))
        yield outputs


def pooled(model: Any, first_states: Tensor) -> Tensor:
    """The input of a BERT-family classifier's last linear layer."""
    match model.config.model_type:
        case "bert":
            return torch.tanh(model.bert.pooler.dense(first_states))
        case "distilbert":
            return torch.relu(model.pre_classifier(first_states))
        case _:
            return torch.tanh(model.classifier.dense(first_states))


def output_logits(model: Any, states: Tensor) -> Tensor:
    """The last linear layer. In float32, a row's rounding would depend on its batch."""
    last = last_linear(model)
    return to_max_precision(states) @ to_max_precision(last.weight).T + last.bias


@contextmanager
def last_layer_on_first_token(model: Any) -> Iterator[None]:
    """Drop the other tokens after the last layer's attention: a classifier never reads them."""
    if encoder_layers(model) is None:
        yield
        return
    if model.config.model_type == "distilbert":
        after_attention = model.base_model.transformer.layer[-1].sa_layer_norm
    else:
        after_attention = model.base_model.encoder.layer[-1].attention.output
    with after_attention.register_forward_pre_hook(
        lambda _, inputs: tuple(states[:, :1] for states in inputs)
    ):
        yield


def _bert_layer(layer: Any) -> Layer:
    attention = layer.attention
    return Layer(
        attention.self.query, attention.self.key, attention.self.value,
        attention.output.dense, attention.output.LayerNorm,
        layer.intermediate.dense, layer.intermediate.intermediate_act_fn,
        layer.output.dense, layer.output.LayerNorm,
    )  # fmt: skip


def _distilbert_layer(layer: Any) -> Layer:
    attention = layer.attention
    return Layer(
        attention.q_lin, attention.k_lin, attention.v_lin, attention.out_lin, layer.sa_layer_norm,
        layer.ffn.lin1, layer.ffn.activation, layer.ffn.lin2, layer.output_layer_norm,
    )  # fmt: skip


def max_tokens(model: Any) -> int:
    """The length of the longest text that the model has positions for."""
    positions = getattr(model.config, "max_position_embeddings", 0)
    if positions <= 0:
        return UNSTATED_POSITIONS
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
def temporary_pad_token(model: Any, token: int = NO_TOKEN) -> Iterator[None]:
    """A decoder takes a batch only if it has a padding token. By default, no text holds it.

    With the tokenizer's, it would skip that token at the end of a text.
    """
    if model.config.pad_token_id is not None:
        yield
        return
    try:
        model.config.pad_token_id = token
        yield
    finally:
        model.config.pad_token_id = None


def needs_ids(model: Any) -> bool:
    """Whether it looks in the ids for the token to classify, so that embeddings will not do."""
    is_decoder = hasattr(model, "score")
    return is_decoder or model.config.is_encoder_decoder or model.config.model_type == "longformer"


@contextmanager
def add_to_embeddings(model: Any, delta: Tensor) -> Iterator[None]:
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


def to_max_precision(tensor: Tensor) -> Tensor:
    """In float64, or in float32 on Apple's GPU, which has no float64."""
    return tensor.to(torch.float32 if tensor.is_mps else torch.float64)
