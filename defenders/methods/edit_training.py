"""Adversarial training on real edits, chosen by the gradient, as in FGPM (Wang et al., 2021)."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
import regex

from textsiege.core.spans import MARKER
from textsiege.core.text import UNSPACED_WORD, Text, field_of, with_field
from textsiege.core.typos import letters_of
from textsiege.defenders.base import PATH, Defender, TrainingPlan
from textsiege.defenders.methods.synonyms import SynonymTable
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from textsiege.victims.transformer.classifier import Classifier

EDITS_FILE = "allowed_edits.json"
WORD = regex.compile(rf"{UNSPACED_WORD.pattern}|\b\p{{L}}{{2,30}}\b")
TYPOS_TRIED = 4  # for each word that is misspelt
SEPARATORS = "    -.,'0"
SALIENCY_NOISE = 0.3  # so that a text does not get the same edit in every epoch
STOP_WORD_WEIGHT = 0.3
PADDED_SHARE = 0.3  # of a detector's edited texts


@dataclass(frozen=True)
class EditTable(SynonymTable):
    """The synonyms, and what else decides how each training text may be edited."""


class AllowedEdits(msgspec.Struct):
    synonyms: dict[str, list[str]]
    stopwords: set[str]
    attack_field: int
    protected: dict[str, set[str]]  # by text: its words that stay as they are
    names: dict[str, set[str]]  # and those that have no synonyms, such as a tagger's entities
    harmless: list[str]  # a detector's negatives, which change no label when added to a text


class _Site(NamedTuple):
    """A word of a text, as the model reads it."""

    match: re.Match[str]
    pieces: list[int]
    gradient: np.ndarray  # of the loss, summed over its pieces


@dataclass(frozen=True)
class EditTraining(Defender):
    """Train on each text, and on its worst synonym swaps and typos as the gradient shows them."""

    continues = True

    edits: int = field(default=4, metadata={"min": 0})  # words of each text
    typo_share: float = field(default=0.4, metadata={"min": 0, "max": 1})  # of those
    synonyms: str | None = field(default=None, metadata=PATH)  # unset: the attacks' own
    max_synonyms: int = field(default=8, metadata={"min": 0})  # of each word

    def needs(self) -> EditTable:
        return EditTable(self.synonyms, self.max_synonyms)

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        assert needed is not None
        allowed = msgspec.json.decode((needed / EDITS_FILE).read_bytes(), type=AllowedEdits)
        # Robustness still grows when accuracy on clean texts has peaked.
        return replace(plan, context=allowed, keeps_last_epoch=True)

    def train_step(self, step: Step) -> None:
        gradients = step.backward_at(step.zero_delta(), 0.5).float().cpu().numpy()
        (step.on(self.edited_texts(step, gradients)).loss() / 2).backward()

    def edited_texts(self, step: Step, gradients: np.ndarray) -> list[Text]:
        allowed: AllowedEdits = step.context
        texts = [field_of(text, allowed.attack_field) for text in step.texts]
        choices = [
            (number, site, options)
            for number, sites in enumerate(_sites(step, texts, gradients))
            for site in self._most_salient(sites, allowed)
            if (options := self._options(site.match, allowed, step.classifier.emits_tags))
        ]
        gains = iter(
            _gains(step.classifier, [(site, new) for _, site, own in choices for new, _ in own])
        )
        best = [
            (n, site.match.start(), max(own, key=lambda _: next(gains))) for n, site, own in choices
        ]
        edited_from = list(map(len, texts))
        for number, start, (new, stop) in sorted(best, reverse=True):
            if stop <= edited_from[number]:  # two joined words may include an edited one
                texts[number] = texts[number][:start] + new + texts[number][stop:]
                edited_from[number] = start
        if allowed.harmless and self.edits:
            texts = [_padded(text, allowed.harmless) for text in texts]
        pairs = zip(step.texts, texts, strict=True)
        return [with_field(old, allowed.attack_field, new) for old, new in pairs]

    def _most_salient(self, sites: list[_Site], allowed: AllowedEdits) -> list[_Site]:
        def saliency(site: _Site) -> float:
            weight = STOP_WORD_WEIGHT if site.match[0].lower() in allowed.stopwords else 1
            noise = random.lognormvariate(0, SALIENCY_NOISE)
            return weight * noise * float(np.linalg.norm(site.gradient))

        # A short text would keep nothing of its meaning.
        return sorted(sites, key=saliency, reverse=True)[: min(self.edits, -(-len(sites) // 3))]

    def _options(
        self, word: re.Match[str], allowed: AllowedEdits, keeps_words: bool
    ) -> list[tuple[str, int]]:
        """What may stand in the word's place, each with the end of what it replaces."""
        text, old = word.string, word[0]
        synonyms = (
            [] if old in allowed.names.get(text, ()) else allowed.synonyms.get(old.lower(), [])
        )
        if synonyms and random.random() >= self.typo_share:
            cased = str.upper if old.isupper() else str.capitalize if old.istitle() else str
            return [(cased(new), word.end()) for new in synonyms if new.isalpha()]
        options = [(_typo(old, text, keeps_words), word.end()) for _ in range(TYPOS_TRIED)]
        following = WORD.match(text, word.end() + 1) if text.startswith(" ", word.end()) else None
        may_join = (
            following and not keeps_words and following[0] not in allowed.protected.get(text, ())
        )
        if following and may_join and random.random() < 1 / TYPOS_TRIED:
            options.append((old + following[0], following.end()))
        return options if self.typo_share else []


def _sites(step: Step, texts: list[str], gradients: np.ndarray) -> list[list[_Site]]:
    """The editable words of each text. Each is found in its row by its first piece."""
    from textsiege.victims.transformer.tokens import piece_ids

    classifier, protected = step.classifier, step.context.protected
    found = [[*WORD.finditer(MARKER.sub(lambda mark: " " * len(mark[0]), text))] for text in texts]
    words = sorted({match[0] for own in found for match in own})
    pieces = dict(zip(words, piece_ids(classifier.tokenizer, words), strict=True)) if words else {}
    space = classifier.tokenizer.convert_tokens_to_ids("\u2581")  # which SentencePiece may add
    ids, rows = step.batch.ids.cpu().numpy(), [1] * len(texts)
    if len(ids) > len(texts):  # a tagger reads a long sentence in several rows
        rows = [len(classifier.batch([row]).ids) for row in classifier.read(step.texts)]
    # The second text of a pair may repeat the first one's words, so it is matched from the end.
    is_second = step.context.attack_field == 1 and not isinstance(step.texts[0], str)
    all_sites = []
    for text, matches, stop, count in zip(texts, found, np.cumsum(rows), rows, strict=True):
        slopes = np.concatenate(gradients[stop - count : stop])
        places: dict[int, list[int]] = {}
        for place, token in enumerate(ids[stop - count : stop].flatten().tolist()):
            places.setdefault(token, []).append(place)
        sites = []
        for match in reversed(matches) if is_second else matches:
            own = [piece for piece in pieces[match[0]] if piece != space] or pieces[match[0]]
            if places.get(own[0]) and match[0] not in protected.get(text, ()):
                place = places[own[0]].pop(-1 if is_second else 0)
                in_text = WORD.match(text, match.start()) or match
                sites.append(_Site(in_text, own, slopes[place : place + len(own)].sum(axis=0)))
        all_sites.append(sites)
    return all_sites


def _gains(classifier: Classifier, edits: list[tuple[_Site, str]]) -> list[float]:
    """The rise in loss, to first order, as if each word's mean embedding had moved."""
    import torch

    from textsiege.victims.transformer.tokens import piece_ids

    if not edits:
        return []
    table = classifier.table.detach()

    def means(rows: list[list[int]]) -> np.ndarray:
        ids = torch.tensor([piece for row in rows for piece in row], device=table.device)
        starts = ids.new_tensor([0, *map(len, rows[:-1])]).cumsum(0)
        return torch.nn.functional.embedding_bag(ids, table, starts).float().cpu().numpy()

    new = means(piece_ids(classifier.tokenizer, [new for _, new in edits]))
    moves = new - means([site.pieces for site, _ in edits])
    return (moves * np.stack([site.gradient for site, _ in edits])).sum(axis=1).tolist()


def _typo(word: str, text: str, keeps_words: bool) -> str:
    at = random.randrange(len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    other = random.choice(ascii_lowercase if word.isascii() else letters_of(text))
    forms = [head + tail, head + other + tail, head + other + letter + tail]
    forms.append(head + tail[:1] + letter + tail[1:] if tail else word + other)
    if head and not keeps_words:
        forms.append(head + random.choice(SEPARATORS) + random.choice([letter, ""]) + tail)
    return random.choice(forms) or word


def _padded(text: str, harmless: list[str]) -> str:
    """Negatives get padding too, or length alone would come to mean a positive."""
    if random.random() >= PADDED_SHARE:
        return text
    parts = [text, *random.choices(harmless, k=random.randint(1, 3))]
    return " ".join(random.sample(parts, len(parts)))
