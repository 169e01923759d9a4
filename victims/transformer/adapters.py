"""A PEFT adapter, loaded on its base model."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from textsiege.core.errors import ModelError
from textsiege.victims.transformer.safe_loading import ADAPTER_CONFIG

ADAPTER_WEIGHTS = "adapter_model.safetensors"
# Other kinds load further models or files, which no fingerprint would cover.
MERGED_KINDS = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR")
PROMPT_KINDS = ("PROMPT_TUNING", "P_TUNING", "PREFIX_TUNING")
LAST_LAYERS = (
    "classifier.weight", "classifier.out_proj.weight", "classification_head.out_proj.weight",
    "logits_proj.weight", "score.weight",
)  # fmt: skip
IN_MEMORY = "Load it with peft, and pass it to `textsiege.bench.evaluate`."


class Adapter:
    """An adapter's folder. The constructor checks all that can be checked without the base."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._peft = _import_peft()
        self._settings = _read_settings(folder / ADAPTER_CONFIG)
        with safe_open(folder / ADAPTER_WEIGHTS, "pt") as file:
            stored_names = file.keys()
            # Under the base model's own names.
            self._shapes = {
                _plain_name(name): file.get_slice(name).get_shape() for name in stored_names
            }

    @property
    def base_name(self) -> str:
        return self._settings["base_model_name_or_path"]

    @property
    def base_revision(self) -> str | None:
        return self._settings.get("revision")

    @property
    def outputs(self) -> int | None:
        """How many logits its head gives, which an adapter's config does not say."""
        return next((self._shapes[name][0] for name in LAST_LAYERS if name in self._shapes), None)

    def apply_to(self, model: Any, untrained: Collection[str]) -> Any:
        """The model with this adapter. `untrained` names the weights that its folder lacked."""
        if lacking := sorted(set(untrained) - self._shapes.keys()):
            raise ModelError(
                f"neither the adapter nor its base has {lacking[0]}, which would be random. Save "
                "the trained model whole, after `merge_and_unload`, and name that."
            )
        self._fit_vocabulary(model)
        config = self._peft.PeftConfig.from_pretrained(str(self.folder))
        config.inference_mode = True
        if self.outputs is None and not config.is_prompt_learning:
            config.task_type = None  # or peft would ask it for a head, where the base's serves
        try:
            adapted = self._peft.get_peft_model(model, config)
            report = adapted.load_adapter(str(self.folder), "default", torch_device="cpu")
            unmatched = [*report.missing_keys, *report.unexpected_keys]
            # Before 0.22, peft lists a prompt's keys too, though it has loaded those by themselves.
            unmatched = [key for key in unmatched if not key.startswith("prompt_")]
        except KeyError as error:
            unmatched = [error.args[0]]
        if unmatched:
            raise ModelError(
                f"the adapter does not fit its base, at {unmatched[0]}. Correct "
                f"base_model_name_or_path in {ADAPTER_CONFIG}."
            )
        return adapted if config.is_prompt_learning else _merge(adapted)

    def _fit_vocabulary(self, model: Any) -> None:
        """An adapter that added tokens holds the whole table."""
        table = model.get_input_embeddings()
        name = next(name for name, module in model.named_modules() if module is table)
        rows, _ = self._shapes.get(f"{name}.weight", table.weight.shape)
        if rows != len(table.weight):
            model.resize_token_embeddings(rows, mean_resizing=False)


def _import_peft() -> Any:
    try:
        import peft
    except ImportError as error:
        raise ModelError(
            'it is a PEFT adapter, which needs peft. Run: pip install "textsiege[peft]"'
        ) from error
    return peft


def _read_settings(file: Path) -> dict[str, Any]:
    settings = json.loads(file.read_bytes())
    base = settings.get("base_model_name_or_path") if isinstance(settings, dict) else None
    if not (base and isinstance(base, str)):
        raise ModelError(f"it names no base model. Set base_model_name_or_path in {file.name}.")
    if (task := settings.get("task_type")) not in ("SEQ_CLS", None):
        raise ModelError(f"it is an adapter for {task}. Name one whose task_type is SEQ_CLS.")
    if (kind := settings.get("peft_type")) not in (*MERGED_KINDS, *PROMPT_KINDS):
        raise ModelError(f"adapters of the kind {kind} are not loaded from files. {IN_MEMORY}")
    if settings.get("megatron_config"):  # peft would import a module that the file names
        raise ModelError(f"adapters for Megatron are not loaded from files. {IN_MEMORY}")
    return settings


def _plain_name(stored: str) -> str:
    return stored.removeprefix("base_model.").removeprefix("model.").replace(".base_layer", "")


@torch.no_grad()
def _merge(adapted: Any) -> Any:
    """A plain model with the same logits, which the packed pass and int8 then know."""
    ids = torch.tensor([[*range(3, 9), adapted.config.eos_token_id or 2]])
    before = adapted(input_ids=ids).logits
    model = adapted.merge_and_unload()
    if not torch.allclose(model(input_ids=ids).logits, before, rtol=1e-3, atol=1e-3):
        raise ModelError(f"merging the adapter into its base changes its scores. {IN_MEMORY}")
    return model
