"""The counter-fitted word vectors (Mrkšić et al., 2016), and each word's nearest neighbours."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from textsiege.attackers.base import ResourceError
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash

COUNTER_FITTED = "counter-fitted"
# Under the Apache licence 2.0.
URL = (
    "https://raw.githubusercontent.com/nmrksic/counter-fitting/"
    "8cf3cf4db1074f2f80ecf728e6af68347c3b3d02/word_vectors/counter-fitted-vectors.txt.zip"
)
SHA256 = "6f67f40c9b2e757695b3af2209bcd4393377962ca440dd4fad542937d01e7d56"
PUBLISHED_KEY = "62473eb4298f0fdadb23"
NEIGHBOURS = 50
SHORTLIST = 64  # ranked again in float64, so that no processor's rounding changes the order
BLOCK = 96  # words at a time. Larger cosine matrices each need fresh pages from the system
MAX_BYTES = 500_000_000  # over twice the published file
MAX_WORDS = 200_000  # the table's cost grows as the square
MAX_LETTERS = 200
FORMAT = "Each line needs a word and its numbers, as in counter-fitted-vectors.txt"


class WordVectors(Mapping[str, list[str]]):
    """Maps a word to its neighbours, the nearest first."""

    def __init__(self, words: list[str], vectors: np.ndarray, nearest: np.ndarray) -> None:
        self.words = words
        self.rows = {word: row for row, word in enumerate(words)}
        self.vectors = vectors
        self.nearest = nearest  # as TextAttack's `nn_matrix`: each row starts with its own number

    def __getitem__(self, word: str) -> list[str]:
        return [self.words[row] for row in self.nearest[self.rows[word], 1:].tolist()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def key(self) -> str:
        """Of the contents, whether or not they were zipped."""
        return stable_hash(self.words, hashlib.sha256(self.vectors.data).hexdigest())

    def cosine(self, first: int, second: int) -> float:
        one, other = self.vectors[first], self.vectors[second]
        return float(one @ other / np.sqrt((one @ one) * (other @ other)))


def load_word_vectors(path: Path, status: Callable[[str], None] = lambda _: None) -> WordVectors:
    """The vectors in a file, zipped or not. Their table of neighbours is worked out only once."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    if not path.is_file():
        raise ResourceError("it is no file. Name counter-fitted-vectors.txt, or its zip")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    cached = cached_assets_path("textsiege", subfolder="vectors") / f"{digest}.npz"
    if not cached.exists():
        words, vectors = _read(path)
        status(f"Finding the neighbours of {len(words):,} words, once for all runs")
        nearest = _nearest(vectors)
        with FileLock(f"{cached}.lock"), atomic_write(cached) as partial, partial.open("wb") as out:
            np.savez(out, words=words, vectors=vectors, nearest=nearest)
    with np.load(cached) as arrays:
        return WordVectors(arrays["words"].tolist(), arrays["vectors"], arrays["nearest"])


def _read(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        text = io.TextIOWrapper(io.BytesIO(_contents(path)), "utf-8-sig")
        lines = islice(filter(str.strip, text), MAX_WORDS + 1)
        words, numbers = zip(*(line.split(None, 1) for line in lines), strict=True)
        vectors = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    except ResourceError:
        raise
    except (ValueError, zipfile.BadZipFile) as error:
        raise ResourceError(f"it is not a file of word vectors. {FORMAT}") from error
    if len(words) > MAX_WORDS or max(map(len, words)) > MAX_LETTERS:
        raise ResourceError(f"it has over {MAX_WORDS:,} words, or one over {MAX_LETTERS} letters")
    lengths = np.linalg.norm(vectors, axis=1)
    if len(set(words)) < len(words) or not (np.isfinite(lengths).all() and lengths.all()):
        raise ResourceError(f"it repeats a word, or has a vector with no direction. {FORMAT}")
    return list(words), vectors


def _contents(path: Path) -> bytes:
    source: Path | zipfile.Path = path
    if zipfile.is_zipfile(path):
        [source] = filter(zipfile.Path.is_file, zipfile.Path(path).iterdir())
    with source.open("rb") as file:
        contents = file.read(MAX_BYTES + 1)
    if len(contents) > MAX_BYTES:
        raise ResourceError(f"it has over {MAX_BYTES:,} bytes. Keep only its commonest words")
    return contents


def _nearest(vectors: np.ndarray) -> np.ndarray:
    import torch

    exact = torch.nn.functional.normalize(torch.from_numpy(vectors).double())
    rough = exact.float()
    blocks = []
    for rows in torch.arange(len(vectors)).split(BLOCK):
        listed = (rough[rows] @ rough.T).topk(min(SHORTLIST, len(vectors))).indices.sort().values
        cosines = (exact[listed] @ exact[rows, :, None]).squeeze(2)
        cosines[listed == rows[:, None]] = 2  # ahead of any word with the same vector
        order = cosines.argsort(descending=True, stable=True)
        blocks.append(listed.gather(1, order[:, : NEIGHBOURS + 1]))
    return torch.cat(blocks).int().numpy()
