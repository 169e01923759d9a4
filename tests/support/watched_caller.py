"""A program with no main guard that calls the API, and fails if that changes its process.

Its arguments are a model's folder and a sentence encoder's.
"""

import builtins
import logging
import os
import signal
import sys
from importlib.metadata import version
from pathlib import Path

import nltk
import transformers
from nltk.metrics import association, scores
from transformers.generation import candidate_generator
from transformers.utils import import_utils

WATCHED = (builtins, os, logging, nltk, nltk.corpus, association, scores, import_utils)
real_import, real_exit = builtins.__import__, os._exit
faults = set()


def watch(event, arguments):
    if builtins.__import__ is not real_import or os._exit is not real_exit:
        faults.add(f"patched during {event}")
    if event in ("socket.connect", "socket.getaddrinfo"):
        faults.add(f"a download from {arguments}")
        raise OSError("this test is offline")


def state():
    return {
        "functions": {
            (module.__name__, name): id(value)
            for module in (*WATCHED, candidate_generator)
            for name, value in vars(module).items()
            if (name == "stopwords" or callable(value)) and name in names[module]
        },
        "environment": {name: os.getenv(name) for name in VARIABLES},
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "verbosity": transformers.logging.get_verbosity(),
        "bars": transformers.logging.is_progress_bar_enabled(),
    }


VARIABLES = (*os.environ, "HF_HOME", "TA_CACHE_DIR", "XDG_CACHE_HOME", "TOKENIZERS_PARALLELISM")
names = {module: set(vars(module)) for module in (*WATCHED, candidate_generator)}
log = logging.getLogger("mine")
log.addHandler(logging.FileHandler("mine.log", "w"))
before = state()
sys.addaudithook(watch)

from textsiege.bench import evaluate  # noqa: E402

model, encoder = sys.argv[1:]
results = evaluate(
    transformers.AutoModelForSequenceClassification.from_pretrained(model),
    transformers.AutoTokenizer.from_pretrained(model),
    [("The film is good and the cast <SPLIT> seems great.", 1), ("The plot is dull and bad.", 0)],
    attacks=["textfooler", "textattack:PWWSRen2019"],
    config={"resources": {"sentence_encoder": encoder}},
)
assert len(results.records) == 4 and set(results.records["outcome"]) <= {"success", "failed"}
assert not faults, faults
assert state() == before, [key for key, value in state().items() if value != before[key]]
log.error("still open")
assert Path("mine.log").read_text() == "still open\n"
assert not {"flair", "textsiege.bench.cli.preload"} & set(sys.modules)

# The program's own imports give what they would have given.
import textattack  # noqa: E402

assert textattack.shared.AttackedText.SPLIT_TOKEN == "<SPLIT>"
assert textattack.shared.logger.isEnabledFor(logging.INFO) and not textattack.shared.logger.filters
assert textattack.shared.utils.path_in_cache("") == f"{Path.home()}/.cache/textattack/"
assert not list(Path.home().rglob("post_install_check_3"))
assert textattack.loggers.csv_logger.pd is sys.modules["pandas"]
(words := Path.home() / "nltk_data/corpora/stopwords").mkdir(parents=True)
(words / "english").write_text("my\nown")
assert textattack.augmentation.recipes.DEFAULT_CONSTRAINTS[1].stopwords == {"my", "own"}
if version("transformers").startswith("4."):  # Flair cannot be imported beside 5
    tokenizer = textattack.shared.utils.TextAttackFlairTokenizer()
    sentence = textattack.shared.attacked_text.Sentence("It's fine.", use_tokenizer=tokenizer)
    import flair

    assert isinstance(sentence, flair.data.Sentence) and flair.logger.handlers
    assert [token.text for token in sentence] == ["It's", "fine"]
