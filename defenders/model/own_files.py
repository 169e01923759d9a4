"""A network of ours in and out of its folder."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors.torch import load_model, save_model

from textsiege.defenders.model.linkers.light import LightLinker
from textsiege.defenders.model.linkers.plain import PlainLinker
from textsiege.defenders.model.relations.clusters import ClusterModel
from textsiege.defenders.model.relations.colake import GraphModel
from textsiege.defenders.model.relations.counts import CountModel
from textsiege.defenders.model.taggers.lstm import LstmTagger
from textsiege.defenders.model.taggers.pointer import PointerTagger
from textsiege.defenders.model.taggers.student import TaughtTagger
from textsiege.victims.errors import ModelError
from textsiege.victims.seeding import keeping_random_state
from textsiege.victims.transformer.custom_network import NETWORK_KEY, OwnModel

NETWORKS: dict[str, type[OwnModel]] = {
    kind.network: kind
    for kind in (
        LstmTagger,
        TaughtTagger,
        PointerTagger,
        ClusterModel,
        CountModel,
        GraphModel,
        LightLinker,
        PlainLinker,
    )
}
SETTINGS_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"


def own_settings(folder: Path) -> dict[str, Any] | None:
    """None if the folder holds another kind of model."""
    with suppress(OSError, ValueError):  # transformers then says what is wrong
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        return settings if NETWORK_KEY in settings else None
    return None


def load_own(folder: Path, settings: dict[str, Any]) -> OwnModel:
    if settings[NETWORK_KEY] not in NETWORKS:
        raise ModelError("a later textsiege saved it. Upgrade.")
    with keeping_random_state():
        model = NETWORKS[settings[NETWORK_KEY]].rebuilt(settings, folder)
    load_model(model.model, folder / WEIGHTS_FILE)
    return model.eval()


def save_own(model: OwnModel, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    settings = model.settings | {NETWORK_KEY: model.network}
    (folder / SETTINGS_FILE).write_text(json.dumps(settings), "utf-8")
    model.save_parts(folder)
    # On a GPU, an LSTM's weights are views of one block, which safetensors refuses.
    save_model(model.model.cpu(), str(folder / WEIGHTS_FILE))
