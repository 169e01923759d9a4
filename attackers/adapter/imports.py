"""Import TextAttack without its downloads, its logging or its changes to the environment.

Every module that uses TextAttack takes it from here.
"""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch


def _import_textattack() -> Any:
    # These read their cache folders from the environment on import, so they must come first.
    import datasets  # noqa: F401
    import nltk.corpus
    import transformers  # noqa: F401

    cache = os.environ.get("TA_CACHE_DIR", str(Path.home() / ".cache" / "textattack"))
    with (
        TemporaryDirectory() as scratch,
        patch.dict(os.environ, TA_CACHE_DIR=scratch),
        # Its augmenters load NLTK's stop words on import; no attack uses those objects.
        patch.dict(vars(nltk.corpus), stopwords=SimpleNamespace(words=lambda language: [])),
        patch("logging.config.dictConfig"),  # it would disable every logger of the host program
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
