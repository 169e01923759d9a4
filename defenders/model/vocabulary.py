"""The words that a tokenizer keeps in one piece."""

from typing import Any


def whole_words(tokenizer: Any, keeps_case: bool = False) -> dict[str, int]:
    """Each word that the tokenizer keeps in one piece, and its row. By default, in lower case."""
    ids = sorted(set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids))
    surfaces = [text.strip() for text in tokenizer.batch_decode([[token] for token in ids])]
    in_sentence = tokenizer([f" {word}" for word in surfaces], add_special_tokens=False)
    words: dict[str, int] = {}
    for token, word, pieces in zip(ids, surfaces, in_sentence["input_ids"], strict=True):
        # A cased vocabulary can hold a word several times; the lower-case row is preferred.
        whole = pieces == [token] and any(map(str.isalpha, word))
        if whole and keeps_case:
            words[word] = token
        elif whole and (word.islower() or word.lower() not in words):
            words[word.lower()] = token
    return words
