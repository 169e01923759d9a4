"""A hub model's files in the local cache, by NAME or NAME@REVISION."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import model_info, snapshot_download
from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

from textsiege.bench.models.folders import UNREAD_FILES
from textsiege.core.errors import UsageError

SECONDS_FOR_THE_HUB = 5


def split_revision(name: str) -> tuple[str, str | None]:
    """The repository and the revision. A repository's name cannot hold an "@"."""
    repository, at, revision = name.partition("@")
    return repository, revision if at else None


def download(name: str, setting: str, commit: str | None = None) -> Path:
    """The model's folder, which is named after its commit. That is `commit`, if it can be had."""
    repository, revision = split_revision(name)
    if revision == "":
        raise UsageError(f'{setting}: "{name}" has no revision after the "@". Add one, or drop it.')
    if commit:
        with suppress(OSError, ValueError):  # a later commit may hold the same files
            return _snapshot(repository, commit)
    try:
        return _snapshot(repository, revision)
    except GatedRepoError as error:
        raise UsageError(
            f'{setting}: "{repository}" is gated. Ask for access on its page of the Hugging Face '
            "hub. Once that is granted, run `hf auth login`, or set HF_TOKEN to a token of that "
            "account."
        ) from error
    except RevisionNotFoundError as error:
        raise UsageError(
            f'{setting}: "{repository}" has no revision "{revision}". Name one of its branches, '
            "tags or commits."
        ) from error
    except (OSError, ValueError) as error:
        raise UsageError(
            f'{setting}: "{name}" is not a folder, and the Hugging Face hub did not give it '
            f"({type(error).__name__}). Check the name and the connection, and for a private or "
            "gated model, run `hf auth login`; to work offline, first run `textsiege fetch` with "
            "the same arguments."
        ) from error


def _snapshot(repository: str, revision: str | None) -> Path:
    if not _hub_answers(repository):
        with suppress(OSError):
            return Path(snapshot_download(repository, revision=revision, local_files_only=True))
    return Path(
        snapshot_download(repository, revision=revision, ignore_patterns=[*UNREAD_FILES, "*/*"])
    )


def _hub_answers(repository: str) -> bool:
    """Whether the hub answers soon. Its own client waits for ever, and fails on a dead proxy."""
    try:
        model_info(repository, timeout=SECONDS_FOR_THE_HUB)
    except OSError:
        return False
    return True
