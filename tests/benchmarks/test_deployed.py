"""A prompted model against plain transformers, and a run against the time its requests need."""

import numpy as np
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from support.plain_prompts import plain_answers
from support.reviews import reviews
from support.spam import serving, write_config
from textsiege.bench.cli import main
from textsiege.victims.prompted import load_prompted
from textsiege.victims.settings import Prompt
from textsiege.victims.transformer.hub import find_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ANSWERS = ["No", "Yes"]
LATENCY = 0.05


@pytest.mark.parametrize("contender", ["plain", "textsiege"])
def test_prompt(contender, timed, repeat):
    folder = find_model(MODEL, MODEL).folder
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def start(text, tokens):
        return tokenizer.decode(tokenizer(text)["input_ids"][:tokens])

    prose = [text for text, _ in reviews(200)]
    template = start(" ".join(prose[100:]), 194) + "\n{text}\nIs it good?"
    texts = [start(" ".join(prose[n : n + 4]), 28 + n % 5) for n in range(64)]
    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32").eval()
    victim = load_prompted(folder, Prompt(path=MODEL, template=template, answers=ANSWERS), "cpu")

    def plain(texts):
        prompts = [template.replace("{text}", text) for text in texts]
        batches = (prompts[first : first + 16] for first in range(0, len(prompts), 16))
        return np.concatenate(
            [plain_answers(model, tokenizer, batch, ANSWERS) for batch in batches]
        )

    score = {"plain": plain, "textsiege": victim.logits}[contender]
    score(texts[:1])  # the first pass also loads the weights
    found = timed("prompt", contender, lambda: score(texts))
    np.testing.assert_allclose(found[::8], plain(texts[::8]), atol=2e-3)


@pytest.mark.parametrize(("batch_size", "concurrency"), [(1, 16), (8, 4), (32, 4)])
def test_server(batch_size, concurrency, timed, benchmark, tmp_path):
    attacks = '{kind="disguise"},{kind="charmer"},{kind="textfooler"}'
    with serving(latency=LATENCY) as log:
        keys = f'url="{log.url}",batch_size={batch_size},concurrency={concurrency}'
        config = write_config(tmp_path, f'{{kind="http",{keys}}}', attacks=attacks)
        command = [
            "run",
            config,
            f"--set=data.test={tmp_path}/train.jsonl",
            f"--out={tmp_path}/run",
        ]
        assert (
            timed(f"server, {batch_size} by {concurrency}", "textsiege", lambda: main(command)) == 0
        )
    needed = len(log.starts) * LATENCY / concurrency
    asking = log.starts[-1] + LATENCY - log.starts[0]
    benchmark.extra_info["seconds that its requests need"] = round(needed, 1)
    benchmark.extra_info["first to last request, as a multiple"] = round(asking / needed, 2)
