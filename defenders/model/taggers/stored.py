"""A tagger of ours in and out of its folder."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.torch import load_model, save_model

from textsiege.defenders.model.errors import ModelError
from textsiege.defenders.seeding import keeping_random_state

from .base import NETWORK_KEY, OwnTagger
from .lstm import LstmTagger
from .pointer import PointerTagger
from .student import TaughtTagger

NETWORKS = {kind.network: kind for kind in (LstmTagger, TaughtTagger, PointerTagger)}
SETTINGS_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"


def own_settings(folder: Path) -> dict[str, Any] | None:
    """None if the folder holds another kind of model."""
    with suppress(OSError, ValueError):  # transformers then says what is wrong
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        return settings if NETWORK_KEY in settings else None
    return None


def load_own(folder: Path, settings: dict[str, Any]) -> OwnTagger:
    if settings[NETWORK_KEY] not in NETWORKS:
        raise ModelError("a later textsiege saved it. Upgrade.")
    with keeping_random_state():
        tagger = NETWORKS[settings[NETWORK_KEY]].rebuilt(settings, folder)
    load_model(tagger.model, folder / WEIGHTS_FILE)
    return tagger.eval()


def save_own(tagger: OwnTagger, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    settings = tagger.settings | {NETWORK_KEY: tagger.network}
    (folder / SETTINGS_FILE).write_text(json.dumps(settings), "utf-8")
    tagger.save_parts(folder)
    # On a GPU, an LSTM's weights are views of one block, which safetensors refuses.
    save_model(tagger.model.cpu(), str(folder / WEIGHTS_FILE))
