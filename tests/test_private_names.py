"""The libraries' private names that the source uses. A failure here says which has gone."""

import ast
import importlib
from pkgutil import resolve_name

import pytest
import torch

from support.paths import ROOT
from textsiege.bench.executors.ray_cluster import SOURCE_PACKAGES
from textsiege.victims.transformer import packed

# Ray is bound to one minor version in pyproject.toml, and NLTK to one major version.
WITHOUT_A_FALLBACK = [
    "ray._private.node:Node.start_api_server",
    "ray._private.ray_constants:ENABLE_RAY_CLUSTER",
    "ray._private.services:get_ray_address_from_environment",
    "ray._private.services:find_node_ids",
    "ray._raylet:AuthenticationTokenLoader.reset_cache",
    "nltk.corpus.reader.wordnet:WordNetCorpusReader._morphy",
    "nltk.corpus.reader.wordnet:WordNetCorpusReader._load_lemma_pos_offset_map",
    "nltk.corpus.reader.wordnet:WordNetCorpusReader._FILEMAP",
    "logging:_handlerList",
    "logging:_handlers",
    # Without these, int8 is refused at the start of a run.
    "torch:ops.onednn.qlinear_prepack",
    "torch:ops.onednn.qlinear_pointwise",
]


@pytest.mark.parametrize("name", WITHOUT_A_FALLBACK)
def test_the_library_still_has_it(name):
    assert resolve_name(name) is not None


def test_only_the_ray_cluster_imports_a_private_module():
    importers = {
        path.relative_to(ROOT).as_posix()
        for folder in SOURCE_PACKAGES
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and "._" in (node.module or "")
    }
    assert importers == {"bench/executors/ray_cluster.py"}


def test_without_onednn_s_product_a_layer_uses_its_own(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    spec = importlib.util.find_spec(packed.__name__)
    spec.loader.exec_module(fresh := importlib.util.module_from_spec(spec))
    layer, rows = torch.nn.Linear(256, 256), torch.randn(20, 256)
    assert torch.equal(fresh.product(layer, rows), layer(rows))
