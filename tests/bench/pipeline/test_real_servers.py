"""Real servers on the loopback address must give the outcomes of the same model from its folder."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest
from huggingface_hub import snapshot_download

from support.layers import layer_with, run
from support.paths import TESTS
from support.reviews import reviews, write_reviews
from textsiege import bench

pytestmark = [pytest.mark.long, pytest.mark.skipif(os.name == "nt", reason="uses process groups")]

HOST = "127.0.0.1"
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
SAVE_FOR_MLFLOW = """
import sys, mlflow.transformers, transformers
classifier = transformers.pipeline("text-classification", sys.argv[1])
mlflow.transformers.save_model(classifier, sys.argv[2], pip_requirements=[])
"""
MLSERVER_RUNTIME = """
import torch
from mlserver import MLModel
from mlserver.codecs import decode_args
from numpy import ndarray
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from typing import List

class Reviews(MLModel):
    async def load(self):
        folder = self.settings.parameters.uri
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForSequenceClassification.from_pretrained(folder)
        return True

    @decode_args
    async def predict(self, text: List[str]) -> ndarray:
        batch = self.tokenizer(text, padding=True, return_tensors="pt")
        with torch.no_grad():
            return self.model(**batch).logits.numpy()
"""


@pytest.fixture(scope="module")
def python():
    with layer_with("mlflow-skinny==3.19.0", "mlserver==1.7.0", "gguf==0.19.0") as python:
        yield python


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command, health, folder):
    variables = os.environ | QUIET
    variables["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    with (log := folder / "server.log").open("w") as output:
        server = subprocess.Popen(
            command, env=variables, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 180
        while not is_up(health):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_up(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def compared(folder, local, served, attack, size):
    """Each row's records, and its log-odds on the clean texts."""
    write_reviews(folder / "test.jsonl", reviews(size, seed=3))
    config = {
        "data": {"test": str(folder / "test.jsonl")},
        "defenders": [local | {"name": "local"}, served | {"name": "served"}],
        "attacks": [attack],
        "threat": {"min_similarity": -1},
    }
    records = bench.run(config, out=folder / "run").records.sort_values("example")
    models = json.loads((folder / "run/manifest.json").read_text())["models"]
    found = []
    for model in models:
        lines = (folder / f"run/predictions/{model['predictions']}.jsonl").read_text().splitlines()
        own = records[records["defender"] == model["defender"]]
        outcomes = own[["outcome", "queries", "adversarial"]].fillna("").to_numpy().tolist()
        found.append((outcomes, np.diff([json.loads(line)["logits"] for line in lines])))
    return found


def assert_as_the_checkpoint(folder, victim_folder, **keys):
    local = {"kind": "checkpoint", "path": str(victim_folder)}
    (expected, scores), (got, served) = compared(
        folder, local, {"kind": "http"} | keys, "deepwordbug", 10
    )
    np.testing.assert_allclose(served, scores, atol=1e-3)
    assert got == expected and any(outcome == "success" for outcome, *_ in got)


def test_mlflow(python, victim_folder, tmp_path):
    run(python, "-c", SAVE_FOR_MLFLOW, victim_folder, tmp_path / "model", **QUIET)
    url = f"http://{HOST}:{(port := free_port())}"
    command = [python.with_name("mlflow"), "models", "serve", "--model-uri=model"]
    command += ["--env-manager=local", f"--host={HOST}", f"--port={port}"]
    with started(command, f"{url}/ping", tmp_path):
        assert_as_the_checkpoint(tmp_path, victim_folder, url=url, format="mlflow")


def test_the_kserve_protocol_on_mlserver(python, victim_folder, tmp_path):
    ports = {"http_port": free_port(), "grpc_port": free_port()}
    settings = {"host": HOST, "metrics_endpoint": None, "parallel_workers": 0} | ports
    model = {"name": "reviews", "implementation": "runtime.Reviews"}
    (tmp_path / "runtime.py").write_text(MLSERVER_RUNTIME)
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    (tmp_path / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": str(victim_folder)}})
    )
    url = f"http://{HOST}:{ports['http_port']}/v2/models/reviews"
    with started([python.with_name("mlserver"), "start", "."], f"{url}/ready", tmp_path):
        assert_as_the_checkpoint(tmp_path, victim_folder, url=f"{url}/infer", format="kserve")


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")
def test_a_chat_route_on_llama_cpp(python, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    run(python, TESTS / "support/gguf_model.py", folder, weights := tmp_path / "model.gguf")
    url = f"http://{HOST}:{(port := free_port())}"
    command = [shutil.which("llama-server"), "-m", weights, "--host", HOST, "--port", str(port)]
    command += ["--threads", "1", "--ctx-size", "1024", "--parallel", "1"]
    asked = {"kind": "prompt", "answers": ["No", "Yes"]}
    asked["template"] = 'Review: "{text}"\nDid the reviewer like it? Answer Yes or No.'
    served = asked | {"url": url, "concurrency": 1, "request": {"max_tokens": 1}}
    with started(command, f"{url}/health", tmp_path):
        (expected, scores), (got, served) = compared(
            tmp_path, asked | {"path": name}, served, {"kind": "typos", "rates": [0.9]}, 8
        )
    weights.unlink()
    # Its cache of keys and values is in float16, and a server's "yes" counts beside "Yes".
    np.testing.assert_allclose(served, scores, atol=0.15)
    assert got == expected and np.corrcoef(served[:, 0], scores[:, 0])[0, 1] > 0.9
