"""A random classifier of each common family, and its logits by plain transformers."""

from functools import cache

import numpy as np
import tokenizers
import torch
import transformers

from support.reviews import reviews

LIMIT = 40  # the tokens that each of them reads
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODER = SIZES | {"intermediate_size": 32, "max_position_embeddings": LIMIT}
AFTER_PADDING = ENCODER | {"max_position_embeddings": LIMIT + 2}
BART = {
    f"{half}_{size}": value
    for half in ("encoder", "decoder")
    for size, value in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
}
RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}

# How a tokenizer marks one text and a pair.
SEGMENTS = "<s> $A </s>", "<s> $A </s> $B:1 </s>:1"
ENDS = "<s> $A </s>", "<s> $A </s> </s> $B </s>"
BARE = "$A", "$A $B"
FAMILIES = {
    "bert": (SEGMENTS, ENCODER),
    "roberta": (ENDS, AFTER_PADDING),
    "deberta": (SEGMENTS, ENCODER | RELATIVE),
    "deberta-v2": (SEGMENTS, ENCODER | RELATIVE),
    "modernbert": (ENDS, ENCODER | {"local_attention": 8, "reference_compile": False}),
    "mpnet": (ENDS, AFTER_PADDING),
    "xlm-roberta": (ENDS, AFTER_PADDING),
    "bart": (ENDS, BART | {"d_model": 16, "max_position_embeddings": LIMIT, "init_std": 0.3}),
    "t5": (("$A </s>", "$A </s> $B </s>"), SIZES | {"d_kv": 8, "d_ff": 32}),
    "gpt2": (BARE, SIZES | {"n_positions": LIMIT, "pad_token_id": None}),
    "llama": (("<s> $A", "<s> $A <s> $B"), ENCODER | {"pad_token_id": None}),
}
# As on the hub: GPT-2 has none, and Llama is often given its end token, in the tokenizer alone.
PADDING = {"gpt2": None, "llama": "</s>"}

# Of several lengths. Those that differ in a special token have the same, and so share a batch.
TEXTS = [
    *(text for text, _ in reviews(6, seed=3)),
    *(f"the film is good{end}" for end in (".", "</s>", "<pad>", "<s>")),
    "The plot is dull and the cast seems bad. " * 10,
]
PAIRS = list(zip(TEXTS, ["so it is"] * 10 + [TEXTS[-1]], strict=True))


@cache
def _pieces():
    pieces = tokenizers.ByteLevelBPETokenizer()
    texts = [text for text, _ in reviews(200)]
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces.train_from_iterator(texts, 400, special_tokens=special, show_progress=False)
    return pieces.to_str()


def new_tokenizer(marks, **options):
    pieces = tokenizers.Tokenizer.from_str(_pieces())
    pieces.post_processor = tokenizers.processors.TemplateProcessing(
        *marks, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (marks == SEGMENTS)]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, eos_token="</s>", model_input_names=inputs, **options
    )


def new_pair(family, tokenizer=None, **changes):
    """A model and its tokenizer. Only T5's tokenizer knows the limit, since T5 has no positions."""
    marks, sizes = FAMILIES.get(family, FAMILIES["roberta"])
    tokenizer = tokenizer or new_tokenizer(
        marks,
        pad_token=PADDING.get(family, "<pad>"),
        padding_side="left" if family == "llama" else "right",
        model_max_length=LIMIT if family == "t5" else None,
    )
    settings = {"vocab_size": len(tokenizer), "initializer_range": 0.3, "pooler_hidden_size": 16}
    settings |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    settings |= {"decoder_start_token_id": 1, **sizes, **changes}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **settings)
    return transformers.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


@torch.no_grad()
def plain_logits(model, tokenizer, texts, limit=LIMIT):
    """One text at a time, so that nothing is padded."""
    options = {"truncation": True, "max_length": limit, "return_tensors": "pt"}
    parts = ([text] if isinstance(text, str) else text for text in texts)
    return np.concatenate([model(**tokenizer(*each, **options)).logits for each in parts])
