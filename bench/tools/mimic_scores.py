"""`textsiege mimic`: LOVE's mimic on word-level tasks, beside the backbone's word pieces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from textsiege.bench.data.word_sets import Categories, Pairs, read_word_set
from textsiege.bench.display import Display
from textsiege.bench.models.hub import find_model
from textsiege.bench.training.jobs import write_summary
from textsiege.bench.training.mimic import MimicMaker
from textsiege.core.errors import as_usage_error
from textsiege.defenders.model import io
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.mimic import Mimic
from textsiege.defenders.model.vocabulary import whole_words
from textsiege.defenders.model.word_vectors import Embed, embedders, misspellings
from textsiege.defenders.needs import MimicTraining
from textsiege.defenders.training.snapshots import Snapshots
from textsiege.reports.grids import Grid
from textsiege.reports.stats import word_scores

TYPOS = 2_000
TOPS = (1, 10)

WordTest = tuple[str, str, int, Callable[[Embed], float]]  # its name, measure, size and score


def mimic_scores(
    files: Sequence[Path], name: str, training: MimicTraining, device: str, display: Display
) -> Grid:
    tests = [_word_test(path, read_word_set(path, display.warn)) for path in files]
    backbone_files = find_model(
        str(Path(name).resolve()) if Path(name).is_dir() else name, "--backbone"
    )
    with as_usage_error("--backbone", name):
        backbone = io.from_backbone(backbone_files.folder, ("a", "b"), 16)  # its table alone counts
    mimic = _mimic(backbone, MimicMaker(training), backbone_files.key, device, display)
    ways = embedders(backbone, mimic)
    rows = [
        [task, measure, f"{size:,}", *(f"{score(embed):.1f}" for embed in ways.values())]
        for task, measure, size, score in [*tests, *_typo_tests(backbone)]
    ]
    return Grid([("", heading) for heading in ("Task", "Measure", "Size", *ways)], rows)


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
    backbone: Classifier, maker: MimicMaker, backbone_key: str, device: str, display: Display
) -> Mimic:
    key = maker.key_on(backbone_key)
    if cached := maker.cached(key):
        return io.load_mimic(cached)
    clock = Snapshots()
    with display.task("Train the mimic") as progress, TemporaryDirectory() as scratch:
        table = backbone.table.to(device)
        mimic = maker.train(backbone.tokenizer, table, progress).cpu()
        mimic.save(Path(scratch, io.MIMIC_FILE))
        write_summary(Path(scratch), {}, clock.seconds)
        maker.cache(key, Path(scratch))
    return mimic
