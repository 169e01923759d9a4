"""Parts of speech from the tagger that TextBlob bundles."""

from functools import lru_cache

from textblob.en import lexicon, parser

_UNIVERSAL = {
    "NN": "NOUN", "VB": "VERB", "MD": "VERB", "JJ": "ADJ", "RB": "ADV", "PR": "PRON", "WP": "PRON",
    "DT": "DET", "PD": "DET", "WD": "DET", "EX": "DET", "IN": "ADP", "CD": "NUM", "CC": "CONJ",
    "WR": "ADV", "TO": "PRT", "RP": "PRT", "PO": "PRT",
}  # fmt: skip


@lru_cache(maxsize=100_000)
def penn_tag(word: str, starts_text: bool) -> str:
    """The word's commonest tag, or a guess from its ending: the tagger reads no context."""
    tokens = [word] if starts_text else ["the", word]
    return parser.find_tags(tokens)[-1][1]


def universal_tag(word: str, starts_text: bool) -> str:
    return _UNIVERSAL.get(penn_tag(word, starts_text)[:2], "X")


def is_english(word: str) -> bool:
    """Whether the tagger's dictionary has it, as a word or a name."""
    return any(form in lexicon for form in (word, word.lower(), word.title()))
