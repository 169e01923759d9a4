"""Import TextAttack without its downloads, its logging or its changes to the environment.

Every module that uses TextAttack takes it from here.
"""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from textsiege.core.imports import deferring, stand_in_for, without_collections

# TextAttack imports all that any of its parts needs, which takes seconds.
_UNUSED = {
    "textattack": (
        "OpenHowNet", "bert_score", "datasets", "flair", "langdetect", "language_tool_python",
        "num2words", "pandas", "pinyin", "scipy",
    ),
    "textattack.transformations.sentence_transformations": ("transformers",),
}  # fmt: skip


class _FlairTokenizer:
    """A base for TextAttack's tokenizer, which is defined on import, in place of Flair's."""

    def __init__(self) -> None:
        _from_flair("flair.data").Tokenizer.register(_FlairTokenizer)

    @property
    def name(self) -> str:
        return type(self).__name__


def _from_flair(name: str) -> Any:
    if "flair" not in sys.modules:
        with patch("logging.config.dictConfig"):  # it would close the host program's log files
            flair: Any = import_module("flair")
        flair.device = textattack.shared.utils.device  # as TextAttack sets it on import
    return import_module(name)


def _stand_in(name: str, members: Sequence[str]) -> Any:
    if name.partition(".")[0] != "flair":
        return stand_in_for(name, members)
    flair = stand_in_for(name, members, _from_flair)
    if not members:
        flair.data = SimpleNamespace(Tokenizer=_FlairTokenizer)
    return flair


@without_collections()
def _import_textattack() -> Any:
    # These read their cache folders from the environment on import, so they must come first.
    import nltk.corpus
    import transformers  # noqa: F401

    cache = os.environ.get("TA_CACHE_DIR", str(Path.home() / ".cache" / "textattack"))
    with (
        TemporaryDirectory() as scratch,
        patch.dict(os.environ, TA_CACHE_DIR=scratch),
        # Its augmenters load NLTK's stop words on import; no attack uses those objects.
        patch.dict(vars(nltk.corpus), stopwords=SimpleNamespace(words=lambda language: [])),
        patch("logging.config.dictConfig"),  # it would disable every logger of the host program
        deferring(_UNUSED, _stand_in),
    ):
        # The marker stops the downloads. In a scratch folder, it does not stop them for a user's
        # own TextAttack scripts too.
        Path(scratch, "post_install_check_3").touch()
        import textattack
    textattack.shared.utils.install.TEXTATTACK_CACHE_DIR = cache
    textattack.shared.logger.setLevel(logging.ERROR)
    logging.getLogger("jieba").setLevel(logging.ERROR)
    # It joins fields with "<SPLIT>", and cuts short any text that holds those characters.
    textattack.shared.AttackedText.SPLIT_TOKEN = "\U0010fffd\U0010fffc"
    return textattack


textattack = _import_textattack()
