"""BERT's tokens from a memory of each word's, since a search's texts differ in only a few words.

BERT's tokenizer reads nothing across a space, so a text's tokens are those of its words in turn.
"""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

MAX_WORDS = 50_000
MAX_WORD_CHARACTERS = 40  # a text without spaces is one new "word" at each edit
# In transformers 4, and in 5. A subclass may read in its own way.
_CLASSES = (
    "BertTokenizerFast", "DistilBertTokenizerFast", "PreTrainedTokenizerFast",
    "BertTokenizer", "DistilBertTokenizer", "TokenizersBackend",
)  # fmt: skip
_STEPS = ["BertNormalizer", "BertPreTokenizer", "WordPiece"]

# For each tokenizer: the settings that its memory was made under, and the memory, if it has one.
_memories: WeakKeyDictionary[Any, tuple[Any, dict[str, list[int]] | None]] = WeakKeyDictionary()


def ids_by_word(tokenizer: Any, texts: Sequence[Any], max_length: int) -> list[list[int]] | None:
    """The ids that the tokenizer would give, or None if they cannot be had this way."""
    is_known = type(tokenizer).__name__ in _CLASSES and tokenizer.is_fast
    if not is_known or not all(isinstance(text, str) for text in texts):
        return None
    pieces = _memory(tokenizer, max_length)
    if pieces is None:
        return None
    split = [text.split(" ") for text in texts]
    if new := list(set(chain.from_iterable(split)).difference(pieces)):
        if max(map(len, new)) > MAX_WORD_CHARACTERS:
            return None
        options = {"return_attention_mask": False, "return_token_type_ids": False}
        found = tokenizer(new, truncation=True, max_length=max_length, **options)["input_ids"]
        pieces.update(zip(new, (ids[1:-1] for ids in found), strict=True))
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    return [
        [first, *islice(chain.from_iterable(map(pieces.__getitem__, words)), max_length - 2), last]
        for words in split
    ]


def _memory(tokenizer: Any, max_length: int) -> dict[str, list[int]] | None:
    backend = tokenizer.backend_tokenizer
    added = [token.content for token in backend.get_added_tokens_decoder().values()]
    settings = max_length, added, tokenizer.truncation_side, tokenizer.split_special_tokens
    made_under, pieces = _memories.get(tokenizer, (None, None))
    if made_under != settings or len(pieces or ()) > MAX_WORDS:
        pieces = {} if _reads_word_by_word(tokenizer, added, max_length) else None
        _memories[tokenizer] = settings, pieces
    return pieces


def _reads_word_by_word(tokenizer: Any, added: list[str], max_length: int) -> bool:
    backend = tokenizer.backend_tokenizer
    steps = backend.normalizer, backend.pre_tokenizer, backend.model
    if [type(step).__name__ for step in steps] != _STEPS:
        return False
    trial = tokenizer("a", truncation=True, max_length=max_length, return_token_type_ids=True)
    return (
        tokenizer.truncation_side == "right"
        # An added token can span words. One in Chinese does once the normaliser has spaced it.
        and all(token.isascii() and token.split() == [token] for token in added)
        and trial["input_ids"][::2] == [tokenizer.cls_token_id, tokenizer.sep_token_id]
        and trial["token_type_ids"] == [0, 0, 0]
    )
