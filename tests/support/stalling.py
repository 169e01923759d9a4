"""Plug-ins that hang on a node where STALL names them, and leave a sign of it in SIGN."""

import math
import os
import sys
import time
from pathlib import Path

from textsiege.attackers import Attack
from textsiege.defenders import Defender, snapshots

LETTERS = Path("letters.txt").read_text().strip()
if os.environ.get("STALL") == "training":
    snapshots.MIN_SECONDS_APART, snapshots.MAX_TIME_SHARE = 0, math.inf
if (once := os.environ.get("MOVED_ONCE")) and not Path(once).exists():
    Path(once).touch()
    sys.modules["textsiege.bench.executors.ray_worker"]._gpus[:] = [
        "as if it had begun on another GPU"
    ]


def stall(stage):
    if os.environ.get("STALL") == stage:
        Path(os.environ["SIGN"]).write_text(__file__)
        time.sleep(600)


class Stutter(Attack):
    def candidates(self, words, index):
        stall("attack")
        return [words[index] + letter for letter in LETTERS]


class Noise(Defender):
    def train_step(self, step):
        step.state["steps"] = step.state.get("steps", 0) + 1
        if step.state["steps"] == 5:
            stall("training")
        step.loss(step.zero_delta().normal_(0, 0.01) * step.mask).backward()


class Broken(Defender):
    def train_step(self, step):
        if len(step.labels) == 8:  # and not in the contract's check
            raise KeyError("too many")
        step.loss().backward()
