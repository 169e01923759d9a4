"""What transformers 5 saves, in the form that transformers 4 reads to the same effect.

Transformers 4 ignores a setting that it does not know, and then gives other scores.
"""

import json
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import safe_open

RUNS_ON_4 = version("transformers").startswith("4.")
Settings = dict[str, Any]

# Measured to give the same logits in both versions. Several others do not.
MODEL_TYPES = (
    "albert", "bart", "bert", "big_bird", "biogpt", "bloom", "camembert", "cohere", "cohere2",
    "data2vec-text", "deberta", "deberta-v2", "distilbert", "electra", "ernie", "exaone4", "falcon",
    "gemma", "gemma2", "gemma3_text", "glm", "glm4", "gpt2", "gpt_bigcode", "gpt_neo", "gpt_neox",
    "gpt_oss", "gptj", "granite", "llama", "longformer", "mbart", "megatron-bert", "ministral",
    "mistral", "mixtral", "mobilebert", "modernbert", "mpnet", "mt5", "nystromformer", "olmo",
    "olmo2", "olmoe", "opt", "phi", "phi3", "qwen2", "qwen3", "qwen3_moe", "rembert", "roberta",
    "roberta-prelayernorm", "roformer", "smollm3", "squeezebert", "stablelm", "starcoder2", "t5",
    "xlm-roberta", "xlm-roberta-xl", "xlnet",
)  # fmt: skip
# Settings that only one version obeys, each with the value at which the two agree.
ONE_SIDED = {
    "is_causal": True, "per_layer_config": {}, "pruned_heads": {}, "swiglu_alpha": 1.702,
    "swiglu_limit": 7.0, "scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False,
}  # fmt: skip
PARTLY_ROTARY = ("glm", "glm4", "gpt_neox", "phi", "phi3", "stablelm")
ORIGINAL_LENGTH = "original_max_position_embeddings"
ROPE_TYPES = ("default", "linear", "dynamic", "yarn", "llama3", "longrope")
# Transformers 4's names for the thetas of full and of sliding attention.
THETAS = {
    "gemma3_text": ("rope_theta", "rope_local_base_freq"),
    "modernbert": ("global_rope_theta", "local_rope_theta"),
}

# The tokenizers of transformers 5 that give `token_type_ids`. No other does.
WITH_SEGMENTS = re.compile(r"((Conv|Mobile|Squeeze)?Bert|Deberta(V2)?|DPR\w+Encoder|FNet)Tokenizer")
# Those written in Python that give the same ids in both versions.
PYTHON_TOKENIZERS = ("BertweetTokenizer", "ByT5Tokenizer", "PhobertTokenizer")


def _unreadable(what: str) -> ValueError:
    return ValueError(
        f"transformers 5 saved it with {what}, which transformers 4 is not known to read alike. "
        "Install transformers 5, as the README shows."
    )


def _is_from_5(settings: Settings) -> bool:
    """The first builds to write `rope_parameters` still called themselves 4."""
    release = str(settings.get("transformers_version"))
    has_theta = any(key.endswith("rope_theta") for key in settings)
    return release.startswith("5.") or (bool(settings.get("rope_parameters")) and not has_theta)


def config_for_4(settings: Settings) -> Settings:
    """The settings of a config.json, as transformers 4 would have saved them."""
    return _translated(settings) if RUNS_ON_4 and _is_from_5(settings) else settings


def _translated(saved: Settings) -> Settings:
    kind = saved.get("model_type")
    if kind not in MODEL_TYPES:
        raise _unreadable(f"the model_type {kind}")
    settings = dict(saved)
    for key, agreed in ONE_SIDED.items():
        if settings.get(key) not in (None, agreed):
            raise _unreadable(f"{key} = {settings[key]}")
    if kind != "gemma3_text" and settings.get("use_bidirectional_attention"):
        raise _unreadable("use_bidirectional_attention")
    if str(settings.get("position_embedding_type")).startswith("relative_key"):
        raise _unreadable(f"position_embedding_type = {settings['position_embedding_type']}")
    if rope := settings.pop("rope_parameters", None):
        settings |= _layered_rope(rope, settings) if kind in THETAS else _rope(rope, settings)
    if kind == "modernbert" and "layer_types" in settings:
        settings["global_attn_every_n_layers"] = _global_period(settings.pop("layer_types"))
    if kind in ("t5", "mt5"):  # transformers 4 scales the outputs just when it ties the head
        settings["tie_word_embeddings"] = settings.setdefault("scale_decoder_outputs", False)
    if kind == "qwen3_moe" and "num_local_experts" in settings:
        settings["num_experts"] = settings.pop("num_local_experts")
    return settings


def _rope(rope: Settings, settings: Settings) -> Settings:
    scaling, family = dict(rope), settings["model_type"]
    kind, share = rope.get("rope_type"), scaling.pop("partial_rotary_factor", 1.0)
    if (
        kind not in ROPE_TYPES
        or not rope.get("rope_theta")
        or (kind == "yarn" and not rope.get("factor"))
        or (share != 1 and family not in PARTLY_ROTARY)
    ):
        raise _unreadable(f"rope_parameters = {json.dumps(rope)}")
    found = {"rope_theta": scaling.pop("rope_theta"), "partial_rotary_factor": share}
    if family == "gpt_neox":
        found |= {"rotary_emb_base": found["rope_theta"], "rotary_pct": share}
    if kind == "longrope":  # transformers 4 works the factor out from the two lengths
        original = found[ORIGINAL_LENGTH] = scaling.pop(ORIGINAL_LENGTH)
        ratio = settings["max_position_embeddings"] / original
        if scaling.pop("factor", None) not in (None, ratio):
            raise _unreadable(f"a longrope factor of {rope['factor']}")
        if family == "phi3":
            scaling["type"] = scaling.pop("rope_type")
    return found | {"rope_scaling": None if kind == "default" else scaling}


def _layered_rope(rope: Settings, settings: Settings) -> Settings:
    """Transformers 4 can scale Gemma's layers of full attention, and no others by themselves."""
    family = settings["model_type"]
    full, sliding = (_rope(rope.get(f"{k}_attention", rope), settings) for k in ("full", "sliding"))
    if sliding["rope_scaling"] or (full["rope_scaling"] and family == "modernbert"):
        raise _unreadable(f"rope_parameters = {json.dumps(rope)}")
    thetas = full.pop("rope_theta"), sliding["rope_theta"]
    return full | dict(zip(THETAS[family], thetas, strict=True))


def _global_period(layer_types: list[str]) -> int:
    is_global = [kind == "full_attention" for kind in layer_types]
    for period in range(1, len(is_global) + 1):
        if is_global == [layer % period == 0 for layer in range(len(is_global))]:
            return period
    raise _unreadable("layer_types that follow no period")


def tied_as_in_5(model: Any, missing: list[str], folder: Path) -> list[str]:
    """Transformers 5 ties weights only where the files do. Returns those still `missing`."""
    if not (RUNS_ON_4 and str(model.config.transformers_version).startswith("5.")):
        return missing
    weights = dict(model.named_parameters(remove_duplicate=False))
    uses = Counter(map(id, weights.values()))
    tied = {name for name, weight in weights.items() if uses[id(weight)] > 1}
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            for name in tied.intersection(file.keys()):
                if not weights[name].equal(file.get_tensor(name).to(weights[name])):
                    raise _unreadable(f"a {name} that is untied against its config")
    if missing == ["lm_head.weight"] and hasattr(model.config, "scale_decoder_outputs"):
        model.lm_head.weight = model.shared.weight
        return []
    return missing


def tokenizer_options_for_4(settings: Settings, folder: Path, model_type: str) -> Settings:
    """What `AutoTokenizer` needs, besides these settings of the folder's tokenizer_config.json."""
    name, backend = str(settings.get("tokenizer_class")), settings.get("backend")
    extra = settings.get("extra_special_tokens")
    if not (RUNS_ON_4 and (backend or name == "TokenizersBackend" or isinstance(extra, list))):
        return {}
    if settings.get("sanitize_control_tokens"):
        raise _unreadable("sanitize_control_tokens")
    options = _special_tokens(settings)
    if backend not in (None, "tokenizers") and name not in PYTHON_TOKENIZERS:
        raise _unreadable(f"a {name}")
    # Transformers 4 keeps `backend` when it saves a tokenizer again, and lists the added tokens.
    is_fast = backend == "tokenizers" and "added_tokens_decoder" not in settings
    if not (is_fast or name == "TokenizersBackend"):
        return options
    if "auto_map" in settings:
        raise ValueError(f"its {name} is code of its own, which is never run. Use a function.")
    if model_type == "qwen2" and name != "Qwen2Tokenizer":  # which transformers 5 takes regardless
        raise _unreadable(f"a {name} for a qwen2 model")
    file = folder / "tokenizer.json"
    splitter = json.loads(file.read_bytes()).get("pre_tokenizer") or {}
    inputs = ["input_ids", *["token_type_ids"] * bool(WITH_SEGMENTS.match(name)), "attention_mask"]
    return options | {
        # A type whose class is PreTrainedTokenizerFast. Others rebuild steps of tokenizer.json.
        "tokenizer_type": "modernbert",
        "tokenizer_file": str(file),
        "add_prefix_space": splitter.get("add_prefix_space", False),
        "model_input_names": settings.get("model_input_names", inputs),
    }


def _special_tokens(settings: Settings) -> Settings:
    """In transformers 4, `extra_special_tokens` are those with a name that a template can use."""
    named = {
        key: token
        for key, token in settings.items()
        if re.fullmatch(r"(?!(bos|eos|unk|sep|pad|cls|mask)_token)\w+_token", key)
        and isinstance(token, str)
    }
    extra = settings.get("extra_special_tokens") or {}
    if isinstance(extra, list):
        return {"extra_special_tokens": named, "additional_special_tokens": extra}
    return {"extra_special_tokens": named | extra}


def with_repaired_merges(tokenizer: Any) -> Any:
    """Transformers 5 saves BERTweet's and PhoBERT's merges without their counts.

    Both versions then drop each merge's second piece in place of the count, and never merge.
    """
    is_affected = type(tokenizer).__name__ in ("BertweetTokenizer", "PhobertTokenizer")
    if is_affected and all(len(merge) == 1 for merge in tokenizer.bpe_ranks):
        lines = Path(tokenizer.merges_file).read_text("utf-8").split("\n")[:-1]
        tokenizer.bpe_ranks = {tuple(line.split()): rank for rank, line in enumerate(lines)}
    return tokenizer
