"""Ways to do one workload. Each loads and warms up, then yields the function to time.

That function gives {(cell, example): (outcome, adversarial text, queries)}, and adds to `notes`.
"""

import gc
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest.mock import patch

import torch

from support.attacker_peers import attacker_results
from support.plain_textattack import masked_lm_options
from support.rules import target
from textsiege.attackers.adapter import text
from textsiege.attackers.resources import wordnet
from textsiege.bench.executors.local import attacking
from textsiege.bench.shards import ShardAttacker, make_shards, seed_of
from textsiege.core.examples import Example
from textsiege.victims.transformer.tokens import Tokens

WARM_UP = [Example("warm-up", "critics loathed these films", label) for label in (0, 1)]


def cool_down(classifiers):
    for function in (
        text._words_of_chunk,
        wordnet.penn_tag,
        wordnet.wordnet_neighbours,
    ):
        function.cache_clear()
    wordnet.load_wordnet()._synset_offset_cache.clear()
    for classifier in classifiers:
        if classifier.mimic is not None:
            classifier.mimic._cache.clear()
    gc.collect()
    gc.freeze()  # as textsiege does, and so for every contender


@contextmanager
def textsiege(work, notes, workers=1, precision="float32", passes=None, cosine_file=None):
    """`passes` is filled with what each model was given, for `floor`."""
    resources = replace(work.resources, cosine_file=cosine_file if work.device == "cpu" else None)
    attacker = ShardAttacker(work.stored, resources, 0, precision)
    cells, examples = work.cells, work.examples()  # untimed: it hashes the model's files
    shards = make_shards(dict.fromkeys(cells, examples), workers, work.device)
    with attacking(attacker, workers) as attack, ExitStack() as stack:
        list(attack(make_shards(dict.fromkeys(work.cells, WARM_UP), 1) * workers))
        victims = {model: attacker.victim(model) for model in work.stored}
        cool_down(victims.values())
        if passes is not None:
            stack.enter_context(_recording(victims, resources, passes))

        def run():
            records = list(attack(shards))
            assert len(records) == len(cells) * len(examples)
            notes["queries"] = sum(each.queries for each in records)
            notes["successes found in float32"] = sum(
                each.outcome == "success" and not each.rough for each in records
            )
            return {(r.cell, r.example): (r.outcome, r.adversarial, r.queries) for r in records}

        yield run


@contextmanager
def _recording(victims, resources, passes):
    watched = [(name, victim, "scored") for name, victim in victims.items()]
    watched += [
        ("encoder", resources.encoder, "states"),
        ("masked LM", resources.masked_lm, "states"),
        ("head", resources.masked_lm.best_tokens, "_answer"),
    ]

    def noting(name, function):
        return lambda rows, *rest: passes.setdefault(name, []).extend(rows) or function(rows, *rest)

    with ExitStack() as stack:
        for name, owner, attribute in watched:
            stack.enter_context(
                patch.object(owner, attribute, noting(name, getattr(owner, attribute)))
            )
        yield


@contextmanager
def floor(work, notes, passes):
    """Each different input once, already tokenised, in batches of the best size."""
    resources, asked = work.resources, defaultdict(list, passes)
    victims = {model: stored.load(work.device) for model, stored in work.stored.items()}
    parts = [
        ("victim", victim.scored, _distinct_tokens(asked[model]))
        for model, victim in victims.items()
    ]
    for name, helper in (("encoder", resources.encoder), ("masked LM", resources.masked_lm)):
        parts.append((name, helper.states, sorted(map(list, set(map(tuple, asked[name]))))))
    positions = sum(len(places) for _, places, _ in set(asked["head"]))
    width = resources.masked_lm._model.config.hidden_size
    states = torch.randn(positions, width, device=work.device).split(256)
    parts.append(("masked LM", lambda blocks: map(resources.masked_lm.scores, blocks), states))
    for _, forward, rows in parts:
        list(forward(rows[:1]))
    cool_down(victims.values())

    def run():
        seconds = Counter()
        for name, forward, rows in parts:
            started = time.perf_counter()
            for _ in forward(rows):
                pass
            if work.device != "cpu":
                torch.cuda.synchronize()
            seconds[name] += time.perf_counter() - started
        notes["seconds"] = {name: round(value, 1) for name, value in seconds.items()}
        notes["victim passes"] = sum(len(rows) for name, _, rows in parts if name == "victim")

    yield run


def _distinct_tokens(rows):
    distinct = {(tuple(row.ids), tuple(row.segments), row.spelled) for row in rows}
    return [Tokens(list(ids), list(segments), words) for ids, segments, words in sorted(distinct)]


@contextmanager
def textattack(work, notes, tuned):
    resources = work.resources
    victims = {model: stored.load(work.device) for model, stored in work.stored.items()}
    language_model, cells, examples = masked_lm_options(resources), work.cells, work.examples()

    def attack(cell, examples, tuned):
        targets = [target(each.text, each.label, seed_of(cell, each)) for each in examples]
        victim = victims[cell.model]
        return attacker_results(cell.kind, victim, targets, resources, language_model, tuned)

    for cell in cells:
        attack(cell, WARM_UP, tuned=True)
    cool_down(victims.values())

    def run():
        found, seconds = {}, Counter()
        for cell in cells:
            started = time.perf_counter()
            for example, result in zip(examples, attack(cell, examples, tuned), strict=True):
                found[cell.key, example.id] = result
            seconds[cell.kind] += time.perf_counter() - started
        notes["seconds"] = {name: round(value, 1) for name, value in seconds.items()}
        return found

    yield run
