"""A hardened model that plain transformers loads, with its cleaning in the tokenizer."""

import json
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

import regex
import torch
from tokenizers import Regex, normalizers  # type: ignore[import-untyped]
from transformers import PreTrainedTokenizerFast

from textsiege.core.disguises import LAST_COMMON_LETTER
from textsiege.defenders.methods.normalise import ascii_readings
from textsiege.victims.transformer.classifier import Classifier

MOST_FOREIGN_SHARE = 0.01  # of the training texts' letters, for look-alikes to be replaced
_UNSEEN = (
    r"\x{ad}\x{34f}\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2064}\x{fe00}-\x{fe0f}\x{feff}"
    r"\x{e0000}-\x{e007f}"
)


def save_blend(
    original: Classifier, trained: Classifier, strength: float, folder: Path, texts: Iterable[str]
) -> None:
    """The weights that share of the way from one model to the other (Wortsman et al., 2022)."""
    model, tokenizer = deepcopy(original.model), original.tokenizer
    with torch.no_grad():
        ends = dict(trained.model.named_parameters())
        for name, weights in model.named_parameters():
            weights.lerp_(ends[name], strength)
    model.save_pretrained(folder)
    tokenizer.model_max_length = original.max_length
    (
        with_cleaning(tokenizer, texts) if strength and tokenizer.is_fast else tokenizer
    ).save_pretrained(folder)
    # transformers 5 names its own class there, which transformers 4 does not have.
    path = folder / "tokenizer_config.json"
    path.write_text(
        path.read_text("utf-8").replace(
            json.dumps("TokenizersBackend"), json.dumps("PreTrainedTokenizerFast")
        ),
        "utf-8",
    )


def with_cleaning(tokenizer: Any, texts: Iterable[str]) -> Any:
    """A general tokenizer, since a model's own class may build its normaliser anew on loading."""
    letters = regex.findall(r"\p{L}", " ".join(texts))
    steps = [normalizers.Replace(Regex(r"[^\x{8}]?\x{8}"), "")]
    # In another alphabet or a language with accents, these would change honest words.
    if sum(not letter.isascii() for letter in letters) <= MOST_FOREIGN_SHARE * len(letters):
        steps += [normalizers.NFKD(), *_look_alikes()]
        steps += [
            normalizers.Replace(Regex(rf"(?<=[A-Za-z])[\p{{M}}{_UNSEEN}]+"), ""),
            normalizers.NFC(),
        ]
    else:
        steps.append(normalizers.Replace(Regex(r"[\x{ad}\x{200b}\x{2060}\x{feff}]"), ""))
    backend = deepcopy(tokenizer.backend_tokenizer)
    backend.normalizer = normalizers.Sequence([*steps, *filter(None, [backend.normalizer])])
    backend.no_truncation()
    kept = "model_max_length", "model_input_names", "padding_side", "truncation_side"
    settings = {name: getattr(tokenizer, name) for name in kept}
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, **settings, **tokenizer.special_tokens_map
    )


def _look_alikes() -> list[Any]:
    by_letter = defaultdict[str, str](str)
    for character in map(chr, range(0xC0, LAST_COMMON_LETTER + 1)):
        if character.isalpha() and (readings := ascii_readings(character)):
            by_letter[readings[0]] += character
    return [
        normalizers.Replace(Regex(f"[{others}]"), letter) for letter, others in by_letter.items()
    ]
