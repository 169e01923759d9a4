"""`textsiege mimic`: LOVE's mimic on word-level tasks, beside the backbone's word pieces."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from textsiege.bench.display import Display
from textsiege.bench.training.artifacts import MimicBuilder
from textsiege.bench.training.jobs import write_summary
from textsiege.core.errors import as_usage_error
from textsiege.core.typos import typo
from textsiege.defenders.methods.love import MimicTraining
from textsiege.defenders.methods.love_mimics import MIMIC_FILE, load_mimic
from textsiege.defenders.snapshots import Snapshots
from textsiege.reports import word_scores
from textsiege.reports.grids import DisplayTable
from textsiege.tasks.data.word_lists import Categories, Pairs, read_word_set
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.hub import find_model
from textsiege.victims.transformer.loading import from_backbone
from textsiege.victims.transformer.tokens import piece_ids, whole_words

TYPOS = 2_000
TOPS = (1, 10)
AT_ONCE = 512
MIN_TYPO_LETTERS = 4

Embed = Callable[[Sequence[str]], np.ndarray]
WordTest = tuple[str, str, int, Callable[[Embed], float]]  # its name, measure, size and score


def mimic_scores(
    files: Sequence[Path], name: str, training: MimicTraining, device: str, display: Display
) -> DisplayTable:
    tests = [_word_test(path, read_word_set(path, display.warn)) for path in files]
    backbone_files = find_model(
        str(Path(name).resolve()) if Path(name).is_dir() else name, "--backbone"
    )
    with as_usage_error("--backbone", name):
        backbone = from_backbone(backbone_files.folder, ("a", "b"), 16)  # its table alone counts
    mimic = _mimic(backbone, MimicBuilder(training), backbone_files.key, device, display)
    ways = embedders(backbone, mimic)
    rows = [
        [task, measure, f"{size:,}", *(f"{score(embed):.1f}" for embed in ways.values())]
        for task, measure, size, score in [*tests, *_typo_tests(backbone)]
    ]
    return DisplayTable(["Task", "Measure", "Size", *ways], rows)


def _word_test(path: Path, word_set: Pairs | Categories) -> WordTest:
    def score(embed: Embed) -> float:
        if isinstance(word_set, Pairs):
            return word_scores.similarity(
                embed(word_set.first), embed(word_set.second), word_set.scores
            )
        return word_scores.purity(embed(word_set.words), word_set.categories)

    name = Path(path.name.removesuffix(".gz")).stem
    return (
        name,
        "Spearman x 100" if isinstance(word_set, Pairs) else "Purity%",
        len(word_set[0]),
        score,
    )


def _typo_tests(backbone: Classifier) -> list[WordTest]:
    vocabulary = whole_words(backbone.tokenizer)
    rows = backbone.table.detach().cpu().numpy()[list(vocabulary.values())]
    typos = misspellings(list(vocabulary), TYPOS)

    def within(top: int) -> Callable[[Embed], float]:
        originals = list(typos.values())
        return lambda embed: word_scores.found_within(embed(list(typos)), rows, originals, top)

    name = f"typo to its word, of {len(rows):,}"
    return [(name, f"% in the top {top}", len(typos), within(top)) for top in TOPS if typos]


def _mimic(
    backbone: Classifier, builder: MimicBuilder, backbone_key: str, device: str, display: Display
) -> Mimic:
    key = builder.key_on(backbone_key)
    if cached := builder.cached(key):
        return load_mimic(cached)
    clock = Snapshots()
    with display.task("Train the mimic") as progress, TemporaryDirectory() as scratch:
        table = backbone.table.to(device)
        mimic = builder.train(backbone.tokenizer, table, progress).cpu()
        mimic.save(Path(scratch, MIMIC_FILE))
        write_summary(Path(scratch), {}, clock.seconds)
        builder.cache(key, Path(scratch))
    return mimic


def embedders(backbone: Classifier, mimic: Mimic) -> dict[str, Embed]:
    """Three ways to embed a word. `LOVE` takes a word's row if it has one, or else the mimic's."""
    tokenizer = backbone.tokenizer
    table = backbone.table.detach().cpu().numpy()
    rows = whole_words(tokenizer)

    def pieces(words: Sequence[str]) -> np.ndarray:
        return np.stack([table[ids].mean(axis=0) for ids in piece_ids(tokenizer, words)])

    def spelled(words: Sequence[str]) -> np.ndarray:
        parts = (words[start : start + AT_ONCE] for start in range(0, len(words), AT_ONCE))
        return torch.cat([mimic.vectors(part, tokenizer) for part in parts]).cpu().numpy()

    def as_read(words: Sequence[str]) -> np.ndarray:
        whole = np.array([word in rows for word in words])
        return np.where(whole[:, None], pieces(words), spelled(words))

    return {"Mean of pieces": pieces, "Mimic alone": spelled, "LOVE": as_read}


def misspellings(vocabulary: Sequence[str], count: int) -> dict[str, int]:
    """Typos that are no word of the vocabulary, each with the number of its original."""
    rng = random.Random(1)  # the mimic's training draws from seed 0
    known = set(vocabulary)
    long = [number for number, word in enumerate(vocabulary) if len(word) >= MIN_TYPO_LETTERS]
    chosen = rng.sample(long, min(count, len(long)))
    mistyped = {typo(vocabulary[number], rng): number for number in chosen}
    return {word: number for word, number in mistyped.items() if word not in known}
