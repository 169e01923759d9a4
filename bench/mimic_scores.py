"""`textsiege mimic`: LOVE's mimic on word-level tasks, beside the backbone's word pieces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from textsiege.defenders import folders
from textsiege.defenders.classifier import Classifier
from textsiege.defenders.mimic import Mimic
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.vocabulary import whole_words
from textsiege.defenders.word_vectors import Embed, embedders, misspellings
from textsiege.reports import word_scores
from textsiege.reports.grids import Grid

from .display import Display
from .errors import blaming
from .hub import find_model
from .jobs import write_summary
from .mimic_cache import cache_mimic, cached_mimic
from .training_jobs import mimic_key
from .word_sets import Categories, Pairs, read_word_set

TYPOS, TOPS = 2_000, (1, 10)

Task = tuple[str, str, int, Callable[[Embed], float]]  # its name, measure, size and score


def mimic_scores(
    files: Sequence[Path], name: str, training: MimicTraining, device: str, display: Display
) -> Grid:
    tasks = [_task(path, read_word_set(path, display.warn)) for path in files]
    found = find_model(str(Path(name).resolve()) if Path(name).is_dir() else name, "--backbone")
    with blaming("--backbone", name):
        backbone = folders.from_backbone(found.folder, ("a", "b"), 16)  # its table alone counts
    mimic = _mimic(backbone, training, mimic_key(training, found.key), device, display)
    ways = embedders(backbone, mimic)
    rows = [
        [task, measure, f"{size:,}", *(f"{score(embed):.1f}" for embed in ways.values())]
        for task, measure, size, score in [*tasks, *_typo_tasks(backbone)]
    ]
    return Grid([("", each) for each in ("Task", "Measure", "Size", *ways)], rows)


def _task(path: Path, own: Pairs | Categories) -> Task:
    def score(embed: Embed) -> float:
        if isinstance(own, Pairs):
            return word_scores.similarity(embed(own.first), embed(own.second), own.scores)
        return word_scores.purity(embed(own.words), own.categories)

    name = Path(path.name.removesuffix(".gz")).stem
    return name, "Spearman x 100" if isinstance(own, Pairs) else "Purity%", len(own[0]), score


def _typo_tasks(backbone: Classifier) -> list[Task]:
    vocabulary = whole_words(backbone.tokenizer)
    rows = backbone.table.detach().cpu().numpy()[list(vocabulary.values())]
    slips = misspellings(list(vocabulary), TYPOS)

    def within(top: int) -> Callable[[Embed], float]:
        originals = list(slips.values())
        return lambda embed: word_scores.found_within(embed(list(slips)), rows, originals, top)

    name = f"typo to its word, of {len(rows):,}"
    return [(name, f"% in the top {top}", len(slips), within(top)) for top in TOPS if slips]


def _mimic(
    backbone: Classifier, training: MimicTraining, key: str, device: str, display: Display
) -> Mimic:
    if cached := cached_mimic(key):
        return Mimic.load(cached / folders.MIMIC_FILE)
    clock = Snapshots()
    with display.task("Train the mimic") as progress, TemporaryDirectory() as scratch:
        mimic = training.train(backbone.tokenizer, backbone.table.to(device), progress).cpu()
        mimic.save(Path(scratch, folders.MIMIC_FILE))
        write_summary(Path(scratch), {}, clock.seconds)
        cache_mimic(key, Path(scratch))
    return mimic
