import os
from dataclasses import replace
from importlib.util import find_spec
from unittest.mock import patch
from uuid import uuid4

from textsiege.bench.libraries import import_libraries

# As the command does, which halves the start and lets workers fork. tests/test_host.py covers the
# API's plain imports. A bare GPU host has no TextAttack.
if find_spec("textattack"):
    import_libraries()

import pytest
import torch
from huggingface_hub.utils import _cache_assets
from transformers import AutoModel, AutoTokenizer

from support.paths import TESTS
from support.pretend_cuda import pretend_cuda
from support.reviews import TINY, reviews
from support.shared import shared_folder
from support.tiny_models import FAMILIES, save_backbone
from textsiege.defenders import model_io as io
from textsiege.defenders.base import Baseline, LabelledTexts, Training
from textsiege.defenders.training_loop import train
from textsiege.tasks.classification.task import Classification
from textsiege.victims.transformer.packed import packed_states

# cuBLAS reads this when it starts, and is deterministic only with it.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Plots take most of a small run's time, so only the tests marked `plots` draw them."""
    reports = item.path.relative_to(TESTS).parts[0] in (
        "bench",
        "reports",
        "released",
    )
    if not reports or item.get_closest_marker("plots"):
        return (yield)
    with patch("textsiege.reports.report.write_plots", return_value={}):
        return (yield)


def lacks_its_gpu(item):
    return item.get_closest_marker("cuda") and not torch.cuda.is_available()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(lacks_its_gpu, items):
        is_timed = item.path.parent.name == "benchmarks"
        item.add_marker(pytest.mark.skip("needs a CUDA device") if is_timed else pytest.mark.long)


@pytest.fixture
def pretend_gpu():
    with pretend_cuda() as device:
        yield device


@pytest.fixture(autouse=True)
def a_gpu_for_the_cuda_tests(request):
    if lacks_its_gpu(request.node):
        request.getfixturevalue("pretend_gpu")


@pytest.fixture(autouse=True)
def own_cache_of_mimics(tmp_path_factory, monkeypatch):
    """So that no test takes a mimic from another, or leaves one in the user's cache."""
    folder = str(tmp_path_factory.getbasetemp() / f"assets-{uuid4().hex}")
    monkeypatch.setenv("HF_ASSETS_CACHE", folder)
    monkeypatch.setattr(_cache_assets, "HF_ASSETS_CACHE", folder)


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    return {name: save_backbone(name, tmp_path_factory.mktemp(name)) for name in FAMILIES}


@pytest.fixture(params=FAMILIES)
def backbone(request, backbones):
    return backbones[request.param]


def downloaded(name):
    from textsiege.victims.transformer.hub import find_model

    return find_model(name, name).folder


@pytest.fixture(scope="session")
def pretrained():
    return downloaded(TINY)


@pytest.fixture(scope="session")
def victim_folder(pretrained, tmp_path_factory):
    """A two-layer BERT that has learnt the generated reviews."""

    def build(folder):
        examples = LabelledTexts(*zip(*reviews(160, seed=1), strict=True))
        classifier, _ = train(
            Baseline(),
            Training(
                str(pretrained), epochs=5, batch_size=16, learning_rate=5e-4, batching="by-length"
            ),
            task=Classification(("negative", "positive")),
            examples=examples,
            validation=examples,
            seed=0,
        )
        io.save(classifier, folder)

    return shared_folder(tmp_path_factory, "victim", build)


@pytest.fixture(scope="session")
def victim(victim_folder):
    return io.load(victim_folder)


@pytest.fixture(scope="session")
def sentence_encoder():
    from textsiege.bench.resources import SENTENCE_ENCODER

    return downloaded(SENTENCE_ENCODER)


@pytest.fixture(scope="session")
def small_encoder(sentence_encoder, tmp_path_factory):
    """Its first layer. The whole of it would take half of the tests' time."""

    def build(folder):
        AutoModel.from_pretrained(sentence_encoder, num_hidden_layers=1).save_pretrained(folder)
        AutoTokenizer.from_pretrained(sentence_encoder).save_pretrained(folder)

    return shared_folder(tmp_path_factory, "encoder", build)


@pytest.fixture(scope="session")
def resources(small_encoder, pretrained):
    from textsiege.attackers.adapter.resource_sets import Resources

    return Resources("cpu", small_encoder, pretrained, shortcut=packed_states)


@pytest.fixture(scope="session")
def real_resources(resources, sentence_encoder):
    return replace(resources, encoder_folder=sentence_encoder)
