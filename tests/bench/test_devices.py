"""Devices that this machine lacks, by mocks."""

from unittest.mock import Mock

import pytest
import ray
import torch
from torch.torch_version import TorchVersion
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from textsiege.bench import devices
from textsiege.bench.executors import ray_cluster
from textsiege.bench.specs import in_memory
from textsiege.core.errors import UsageError


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.10.0"))


@pytest.mark.parametrize(("device", "index"), [("cuda", None), ("cuda:1", 1)])
def test_free_memory_is_asked_for_by_index(device, index, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", asked := Mock(return_value=(0, 0)))
    assert devices.default_workers(device, 9_000, 0) == 1
    asked.assert_called_once_with(index)


def test_mps_is_used_only_when_it_is_named(mac):
    assert devices.choose_device("auto") == "cpu"
    assert devices.choose_device("mps") == "mps"


def test_mps_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UsageError, match="no Apple GPU"):
        devices.choose_device("mps")


def test_mps_is_refused_with_an_old_torch(mac, monkeypatch):
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.9.1"))
    with pytest.raises(UsageError, match=r"needs PyTorch 2\.10"):
        devices.choose_device("mps")


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_mps_takes_float32_alone(precision):
    devices.check_precision("float32", "mps")
    with pytest.raises(UsageError, match='Use "float32"'):
        devices.check_precision(precision, "mps")


def test_mps_asks_nothing_of_cuda(monkeypatch):
    monkeypatch.setattr(torch.mps, "empty_cache", emptied := Mock())
    with monkeypatch.context() as without_cuda:
        without_cuda.setattr(torch, "cuda", None)
        assert devices.device_name("mps") == "mps"
        assert devices.default_workers("mps", 9_000, 0) == 1
        devices.release_cached_memory("mps")
    emptied.assert_called_once()


@pytest.mark.parametrize(("placed", "expected"), [("mps:0", "mps"), ("cuda:1", "cuda:1")])
def test_evaluate_follows_the_model_s_device(placed, expected, backbones, monkeypatch):
    model = AutoModelForSequenceClassification.from_pretrained(backbones["bert"])
    tokenizer = AutoTokenizer.from_pretrained(backbones["bert"])
    classifier = Mock(device=torch.device(placed))
    monkeypatch.setattr(in_memory, "_classifier", lambda *_: classifier)
    with in_memory.as_function(model, tokenizer, None) as (_, device):
        assert device == expected


@pytest.mark.parametrize(
    ("card", "expected"),
    [("M1", "cpu"), ("M4-Pro", "cpu"), ("Apple-Silicon", "cpu"), ("M60", "cuda"), ("H100", "cuda")],
)
def test_ray_does_not_take_an_apple_gpu_for_a_cuda_one(card, expected, monkeypatch):
    resources = {"CPU": 8, "GPU": 1, f"accelerator_type:{card}": 1}
    monkeypatch.setattr(ray, "nodes", lambda: [{"Alive": True, "Resources": resources}])
    monkeypatch.setattr(ray_cluster, "_checked_environments", lambda _: [])
    assert ray_cluster.checked_nodes("auto").device == expected
    with pytest.raises(UsageError, match='cannot be "mps"'):
        ray_cluster.checked_nodes("mps")


@pytest.fixture
def no_tf32(monkeypatch):
    for name in devices.TF32_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(
    ("precision", "variables", "allowed"),
    [
        ("highest", {}, False),
        ("high", {}, True),
        ("highest", {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}, True),
        ("highest", {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0"}, False),
        ("highest", {"NVIDIA_TF32_OVERRIDE": "1"}, True),
        ("high", {"NVIDIA_TF32_OVERRIDE": "0"}, False),
    ],
)
def test_the_device_s_name_records_tf32(precision, variables, allowed, no_tf32, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "H100")
    torch.set_float32_matmul_precision(precision)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert devices.device_name("cuda:0") == ("H100 (TF32 allowed)" if allowed else "H100")
    assert devices.device_name("cpu") == "cpu"


def test_so_it_does_for_one_node_of_a_cluster(no_tf32, monkeypatch):
    node = {"Alive": True, "Resources": {"CPU": 8, "GPU": 1, "accelerator_type:H100": 1}}
    monkeypatch.setattr(ray, "nodes", lambda: [node, node])
    for value, name in (("", "H100"), ("1", "H100 (TF32 allowed)")):
        found = [{}, {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": value}]
        monkeypatch.setattr(ray_cluster, "_checked_environments", Mock(return_value=found))
        assert ray_cluster.checked_nodes("auto").device_name == name
