"""Nothing in a stranger's model folder gets code imported, downloaded or unpickled."""

import json
import sys
from unittest.mock import Mock

import pytest
import torch
import transformers
from safetensors.torch import load_file
from transformers.integrations import hub_kernels

from support.checkpoint_runs import assert_close
from support.model_folders import edit, language_model
from support.tiny_classifiers import TEXTS, new_pair, plain_logits, saved
from textsiege.attackers.resources.helper_models import MaskedLM, MeanEncoder
from textsiege.core.errors import ModelError
from textsiege.defenders import model_io as io
from textsiege.victims.prompted import load_prompted
from textsiege.victims.settings import Prompt
from textsiege.victims.transformer import safe_loading
from textsiege.victims.transformer.loading import from_backbone

PROMPT = Prompt(path="model", template="{text}", answers=["good", "bad"])
LOADERS = {
    "checkpoint": io.load,
    "backbone": lambda folder: from_backbone(folder, ("bad", "good"), 40),
    "encoder": lambda folder: MeanEncoder(folder, "cpu"),
    "masked": lambda folder: MaskedLM(folder, "cpu"),
    "prompt": lambda folder: load_prompted(folder, PROMPT, "cpu"),
}


@pytest.fixture
def marker(tmp_path, monkeypatch):
    """The file that the module `stranger` makes. Any question of transformers is answered yes."""
    marker = tmp_path / "ran"
    (tmp_path / "stranger.py").write_text(f"open({str(marker)!r}, 'w').close()\ngenerate = print")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("builtins.input", lambda _: "y")
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "hf"))
    yield marker
    sys.modules.pop("stranger", None)


@pytest.fixture(params=LOADERS)
def load(request, tmp_path, marker):
    """Loads `tmp_path / "model"`, which also holds the module."""
    model, tokenizer = new_pair("llama" if request.param == "prompt" else "bert")
    if request.param == "prompt":
        model = language_model("llama")
    elif request.param == "masked":
        model = transformers.BertForMaskedLM(model.config)
    folder = saved(tmp_path / "model", model, tokenizer)
    (folder / "stranger.py").write_text((tmp_path / "stranger.py").read_text())
    return lambda: LOADERS[request.param](folder)


def test_auto_map_is_passed_over(load, marker, tmp_path):
    kinds = ("", "ForSequenceClassification", "ForMaskedLM", "ForCausalLM")
    names = ["AutoConfig", *(f"AutoModel{kind}" for kind in kinds)]
    edit(tmp_path / "model/config.json", auto_map=dict.fromkeys(names, "stranger.Own"))
    own = {"AutoTokenizer": ["stranger.Own"] * 2}
    edit(tmp_path / "model/tokenizer_config.json", auto_map=own, trust_remote_code=True)
    load()
    assert not marker.exists()


def test_custom_generate_is_not_imported(load, marker, tmp_path):
    (tmp_path / "model/custom_generate").mkdir()
    (tmp_path / "model/stranger.py").rename(tmp_path / "model/custom_generate/generate.py")
    load()
    assert not marker.exists()


@pytest.mark.parametrize(
    "key", ["attn_implementation", "_attn_implementation", "_attn_implementation_internal"]
)
def test_no_kernel_is_taken_from_the_hub(key, load, marker, tmp_path, monkeypatch):
    monkeypatch.setattr(hub_kernels, "_kernels_available", True, raising=False)
    monkeypatch.setattr(hub_kernels, "get_kernel", lambda *_, **__: marker.touch(), raising=False)
    edit(tmp_path / "model/config.json", **{key: "stranger/kernel"})
    load()
    assert not marker.exists()


def test_nor_is_one_for_a_sub_config():
    config = {"_attn_implementation": "eager", "text_config": {"attn_implementation": "a/b"}}
    assert safe_loading._without_hub_kernels(config) == config | {"text_config": {}}


@pytest.mark.parametrize(
    "settings", [{"model_type": "mamba"}, {"quantization_config": {"quant_method": "mxfp4"}}]
)
def test_a_model_that_needs_a_hub_kernel_is_refused(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(safe_loading, "find_spec", lambda name: name == "kernels")
    edit(saved(tmp_path, *new_pair("llama")) / "config.json", **settings)
    with pytest.raises(ValueError, match="may download code from the hub"):
        io.load(tmp_path)


def test_a_tokenizer_class_must_be_a_tokenizer(load, marker, tmp_path):
    """That class would be called without `trust_remote_code`, and so would ask the user."""
    edit(tmp_path / "model/tokenizer_config.json", tokenizer_class="AutoImageProcessor")
    own = {"auto_map": {"AutoImageProcessor": "stranger.Own"}}
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(own))
    with pytest.raises(ValueError, match="its tokenizer_class is AutoImageProcessor"):
        load()
    assert not marker.exists()


@pytest.mark.parametrize(
    "settings",
    [
        *({"tokenizer_class": f"{name}Tokenizer"} for name in ("Auto", "Rag", "TransfoXL")),
        {"sudachi_kwargs": {"sudachi_config_path": "plugins.json"}},
    ],
)
def test_a_tokenizer_that_loads_others_or_pickles_is_refused(settings, tmp_path):
    edit(saved(tmp_path, *new_pair("bert")) / "tokenizer_config.json", **settings)
    with pytest.raises(ValueError, match=f"its {next(iter(settings))}"):
        io.load(tmp_path)


def test_a_pickle_is_not_loaded_as_a_shard(load, tmp_path, monkeypatch):
    folder = tmp_path / "model"
    weights = load_file(folder / "model.safetensors")
    torch.save(weights, folder / "shard.bin")
    (folder / "model.safetensors").rename(folder / "unused.safetensors")
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "shard.bin")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    monkeypatch.setattr(torch, "load", unpickle := Mock(return_value=weights))
    with pytest.raises(ValueError, match=r"shard\.bin, which is not a safetensors file"):
        load()
    unpickle.assert_not_called()


def test_shards_of_safetensors_load(tmp_path):
    model, tokenizer = new_pair("bert")
    model.save_pretrained(saved(tmp_path, tokenizer), max_shard_size="10KB")
    assert_close(io.load(tmp_path).logits(TEXTS), plain_logits(model, tokenizer, TEXTS))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"transformers_weights": "adapter_model.bin"}, "not a safetensors file in its folder"),
        ({"transformers_weights": "../other.safetensors"}, "not a safetensors file in its folder"),
        ({"configuration_files": ["config.4.0.0.json"]}, "name other configs"),
        ({"model_type": "timm_backbone", "backbone": "resnet18"}, "a vision model"),
    ],
)
def test_a_config_may_name_no_further_files(settings, cause, tmp_path):
    edit(saved(tmp_path, *new_pair("bert")) / "config.json", **settings)
    with pytest.raises(ValueError, match=cause):
        MeanEncoder(tmp_path, "cpu")


def write_adapter(folder, base, **settings):
    peft = pytest.importorskip("peft")
    lora = peft.LoraConfig(task_type="SEQ_CLS")
    saved(folder, peft.get_peft_model(new_pair("bert")[0], lora))
    edit(folder / "adapter_config.json", base_model_name_or_path=str(base), **settings)
    return folder


MEGATRON = {"megatron_config": {"any": 1}, "megatron_core": "stranger"}


def test_an_adapter_beside_a_whole_model_is_not_followed(load, marker, tmp_path):
    write_adapter(tmp_path / "model", saved(tmp_path / "base", *new_pair("bert")), **MEGATRON)
    load()
    assert not marker.exists()


def test_nor_is_one_in_the_folder_above(load, marker, tmp_path):
    base = saved(tmp_path / "base", *new_pair("bert"))
    for folder in (tmp_path, tmp_path / "model"):
        write_adapter(folder, base, **MEGATRON)
    load()
    assert not marker.exists()


def test_an_adapter_s_config_imports_nothing(marker, tmp_path):
    base = saved(tmp_path / "base", *new_pair("bert"))
    own = {"parent_library": "stranger", "base_model_class": "Own"}
    adapter = write_adapter(tmp_path / "a", base, auto_mapping=own, megatron_core="stranger")
    io.load(adapter, base=base)
    with pytest.raises(ModelError, match="Megatron"):
        io.load(write_adapter(tmp_path / "b", base, **MEGATRON), base=base)
    assert not marker.exists()


def test_a_sentence_encoder_with_random_layers_is_refused(tmp_path):
    edit(saved(tmp_path, *new_pair("bert")) / "config.json", num_hidden_layers=3)
    with pytest.raises(ValueError, match=r"weights lack encoder\.layer\.2"):
        MeanEncoder(tmp_path, "cpu")
