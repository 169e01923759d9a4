"""Data that the `datasets` library loads: from the Hugging Face hub, or as it saved it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.core.errors import MissingSplit, UsageError, choices
from textsiege.tasks.data.formats import BATCH_ROWS, arrow_table
from textsiege.tasks.data.table import Table

_COMMIT = re.compile(r"[0-9a-f]{40}")
_COMMIT_IN_ADDRESS = re.compile(rf"@({_COMMIT.pattern})/")
HUB_TIMEOUT = 5  # seconds
MIN_DIGITS = 5  # of an abbreviated commit
MAX_CAUSE = 400  # characters of the library's own message


def is_saved_dataset(folder: Path) -> bool:
    has_one_split = (folder / "state.json").exists() and (folder / "dataset_info.json").exists()
    return has_one_split or (folder / "dataset_dict.json").exists()


def read_saved_split(folder: Path, split: str, may_be_the_split: bool) -> Table:
    with _datasets_library(f"{folder} could not be loaded", "Save it again.") as datasets:
        saved = datasets.load_from_disk(str(folder))
    if not isinstance(saved, dict):
        saved = {split if may_be_the_split else "test": saved}
    return _split_table(saved, str(folder), split)


def read_hub_split(source: str, subset: str | None, split: str) -> Table:
    """A split of NAME or NAME@REVISION, with the commit that its rows came from."""
    name, at, revision = source.partition("@")
    if at and not (name and revision):
        raise UsageError(f'data.source cannot be "{source}". Write NAME, or NAME@REVISION.')
    failure = (
        f'data.source: "{source}" could not be loaded as a folder or from the Hugging Face hub'
    )
    hint = (
        "Check the name, data.subset and the connection. A gated or private data set needs "
        "`hf auth login`, and work offline needs `textsiege fetch` first."
    )
    with _datasets_library(failure, hint) as datasets:
        splits = _load_splits(datasets, name, subset, revision)
        # Without the hub, the library gives whichever commit it cached last, whatever was asked.
        wanted = _resolve_revision(name, revision or "main")
        if wanted and _commit_of(splits) != wanted:
            splits = _load_cached_commit(splits, name, wanted) or splits
    commit = _commit_of(splits)
    is_abbreviation = commit and len(revision) >= MIN_DIGITS and commit.startswith(revision)
    if at and commit not in (None, wanted) and not is_abbreviation:
        raise UsageError(
            f'data.source: the hub did not give "{source}", and the copy on this machine is of '
            f"the commit {commit}. Check the revision, and run `textsiege fetch` online.",
            code="revision-not-cached",
        )
    return replace(_split_table(splits, source, split), commit=commit, keys=("subset",))


@contextmanager
def _datasets_library(failure: str, hint: str) -> Iterator[Any]:
    """The library, silenced meanwhile, with its errors as usage errors."""
    import datasets

    had_bars, verbosity = datasets.is_progress_bar_enabled(), datasets.logging.get_verbosity()
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        yield datasets
    except Exception as error:  # those of the library, its HTTP clients and parsers share no base
        reasons: list[BaseException] = [error]
        if isinstance(error, datasets.exceptions.DatasetBuildError) and error.__cause__:
            reasons.append(error.__cause__)
        cause = ": ".join(" ".join(str(reason).split()) or repr(reason) for reason in reasons)
        message = f"{failure} ({cause[:MAX_CAUSE].rstrip('.')}). {hint}"
        raise UsageError(message, code="dataset-not-loaded") from error
    finally:
        datasets.logging.set_verbosity(verbosity)
        if had_bars:
            datasets.enable_progress_bars()


def _load_splits(datasets: Any, name: str, subset: str | None, revision: str) -> dict[str, Any]:
    """With a cached copy and no hub, the library would go on trying for a long while."""
    pinned = {"revision": revision} if revision else {}
    config = datasets.config
    is_cached = _repository(name).is_dir()
    if is_cached and not config.HF_HUB_OFFLINE and not _is_hub_reachable(name, config.HF_ENDPOINT):
        config.HF_HUB_OFFLINE = True
        try:
            with suppress(OSError, ValueError):  # such as a subset that is not cached
                return datasets.load_dataset(name, subset, **pinned)
        finally:
            config.HF_HUB_OFFLINE = False
    return datasets.load_dataset(name, subset, **pinned)


def _is_hub_reachable(name: str, endpoint: str) -> bool:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HTTPError

    try:
        HfApi(endpoint).dataset_info(name, timeout=HUB_TIMEOUT)
    except (OSError, HTTPError):  # the second is no OSError in huggingface_hub 1
        return False
    return True


def _repository(name: str) -> Path:
    """Where the hub's client keeps what it has fetched of a data set."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / "--".join(["datasets", *name.split("/")])


def _split_table(splits: dict[str, Any], source: str, split: str) -> Table:
    if split not in splits:
        message = f'{source} has no split "{split}". {choices(split, splits)}'
        raise MissingSplit(message, code="missing-split")
    batches = splits[split].data.to_batches(BATCH_ROWS)
    return arrow_table(f"{source} ({split})", batches, splits[split].features)


def _resolve_revision(name: str, revision: str) -> str | None:
    """What a branch or tag was when the hub last answered. Its client notes that in the cache."""
    if _COMMIT.fullmatch(revision):
        return revision
    note = _repository(name) / "refs" / revision
    return note.read_text().strip() if note.is_file() else None


def _cache_folder(splits: dict[str, Any]) -> Path | None:
    """The library keeps a data set in NAME/SUBSET/VERSION/COMMIT."""
    files = (file["filename"] for split in splits.values() for file in split.cache_files)
    return next((Path(file).parent for file in files), None)


def _commit_of(splits: dict[str, Any]) -> str | None:
    folder = _cache_folder(splits)
    if folder and _COMMIT.fullmatch(folder.name):
        return folder.name
    # One that is held in memory has no folder, but may list the files that it was made from.
    addresses = " ".join(url for split in splits.values() for url in split.download_checksums or ())
    found = _COMMIT_IN_ADDRESS.search(addresses)
    return found[1] if found else None


def _load_cached_commit(splits: dict[str, Any], name: str, commit: str) -> dict[str, Any] | None:
    """The same data set at another commit, if that is in the cache too."""
    from datasets.packaged_modules.cache.cache import Cache

    folder = _cache_folder(splits)
    if folder is None or not folder.with_name(commit).is_dir():
        return None
    subset, version = folder.parts[-3:-1]
    return Cache(
        repo_id=name, dataset_name=Path(name).name, config_name=subset, version=version, hash=commit
    ).as_dataset()
