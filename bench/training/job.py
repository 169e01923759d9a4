"""All that goes into `models/`, each under its content key: models, and what they are made from."""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any

from textsiege.attackers.settings import Settings
from textsiege.attackers.stored_settings import flat_form
from textsiege.bench.config.schema import attack_settings
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import (
    ATTACK_REVISION,
    TRAINING_REVISION,
    content_key,
    files_key,
    rows_key,
)
from textsiege.defenders.composition import Composed, is_built_in, parts_of
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.model.io import PREFIX_FILE
from textsiege.defenders.needs import AdversarialTexts, SynonymTable
from textsiege.defenders.training.mimic_training import MimicTraining

from .prerequisites import to_attack


@dataclass(frozen=True)
class TrainingJob:
    key: str
    method: Any  # a defender, or one of the things that a defender needs
    seed: int
    needs: tuple["TrainingJob | None", ...] = ()  # for each part of the method

    @property
    def only_copies(self) -> bool:
        """It reads the user's files, and is too light to be worth sending anywhere."""
        return isinstance(self.method, SynonymTable | StabilizerTransfer)

    def with_prerequisites(self) -> Iterator["TrainingJob"]:
        """In an order in which they can be done. One that is needed twice comes twice."""
        for needed in filter(None, self.needs):
            yield from needed.with_prerequisites()
        yield self


def training_job(
    method: Any, seed: int, inputs: Inputs, data_keys: dict[str, str], code: str | None = None
) -> TrainingJob:
    """`code` is the key of the plug-in that trains, if one does."""
    assert inputs.backbone is not None
    identity, config = _identity(method, inputs.backbone.key), inputs.config
    if isinstance(method, MimicTraining):
        return TrainingJob(mimic_key(method, inputs.backbone.key), method, 0)
    if isinstance(method, SynonymTable):
        words = {role: inputs.resource_keys.get(role) for role in ("neighbours", "stopwords")}
        candidates = ATTACK_REVISION, config.resources.set, words, data_keys["train"]
        source = candidates if method.file is None else inputs.synonym_files[method.file]
        return TrainingJob(content_key(identity, source), method, 0)
    needs = tuple(
        need and training_job(need, seed, inputs, data_keys, None if is_built_in(need) else code)
        for need in (part.needs() for part in parts_of(method))
    )
    needed: Any = [each and each.key for each in needs]
    if isinstance(method, AdversarialTexts):
        settings = attack_settings(method, config)
        attack = flat_form(settings), resources_key(settings, inputs), inputs.dataset.attack_field
        examples = rows_key(to_attack(method, inputs.dataset))
        key = content_key(ATTACK_REVISION, attack, examples, needed)
    elif isinstance(method, StabilizerTransfer):
        folder = inputs.modules[method][seed]
        key = content_key(TRAINING_REVISION, files_key(folder, [folder / PREFIX_FILE]), needed)
    else:
        training = replace(config.model, backbone="")  # its contents count, not its name
        data = (inputs.dataset.classes.names, data_keys["train"], data_keys["validation"])
        needed = needed if isinstance(method, Composed) else needed[0]
        key = content_key(identity, training, data, seed, needed, *filter(None, [code]))
    return TrainingJob(key, method, seed, needs)


def mimic_key(method: MimicTraining, backbone: str) -> str:
    return content_key(_identity(method, backbone))


def resources_key(settings: Settings, inputs: Inputs) -> tuple[str, dict[str, str]]:
    """The resource set, and the keys of the parts that an attack with these settings uses."""
    used = {
        role: key
        for role, key in inputs.resource_keys.items()
        if role != "masked_lm" or settings.uses_masked_lm
    }
    return inputs.config.resources.set, used


def without_fields(method: Any, *marks: str) -> Any:
    """With the fields whose metadata has one of the marks back at their defaults."""
    unused = {
        each.name: None if each.default is MISSING else each.default
        for each in fields(method)
        if any(map(each.metadata.get, marks))
    }
    return replace(method, **unused) if unused else method


def _identity(method: Any, backbone: str) -> tuple[Any, ...]:
    named = (
        (type(part).__name__, without_fields(part, "inference", "unkeyed", "path"))
        for part in parts_of(method)
    )
    return TRAINING_REVISION, *(each for pair in named for each in pair), backbone
