"""The config keys of servers and language models."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from textsiege.core.stored import LATER
from textsiege.core.text import Text, fields_of

from .external import Deployed

Format = Literal["textsiege", "tei", "openai-moderation", "openai-chat"]
HEADER_FROM_ENV = re.compile(r"\s*([\w-]+)\s*=\s*(\w+ )?\$?([A-Za-z_]\w*)\s*", re.ASCII)
_SECRET_NAME = re.compile(r"key|token|secret|sig|pass|auth|code", re.IGNORECASE)
_SLOT = re.compile(r"\{text(_pair)?\}")


@dataclass(frozen=True, kw_only=True)
class Server(Deployed):
    """How to reach a server. Only `url` and `model` bear on its answers."""

    url: str | None = None
    model: str | None = field(default=None, metadata=LATER)  # as the server calls it
    headers_from_env: list[str] | None = field(default=None, metadata=LATER)
    batch_size: int = field(default=32, metadata={"min": 1, "max": 10_000} | LATER)
    concurrency: int = field(default=4, metadata={"min": 1, "max": 256} | LATER)
    requests_per_second: float | None = field(default=None, metadata={"min": 0.001} | LATER)
    max_queries: int | None = field(default=None, metadata={"min": 1} | LATER)
    logprobs: bool = field(default=True, metadata=LATER)  # ask a chat route for them

    def __post_init__(self) -> None:
        if not all(map(HEADER_FROM_ENV.fullmatch, self.headers_from_env or ())):
            raise ValueError(
                'write each of headers_from_env as "Header=VARIABLE" or "Authorization=Bearer '
                "VARIABLE\", with the variable's name and not its value"
            )
        if self.url is None:
            return
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("url must start with http:// or https://, and a host")
        if "@" in parts.netloc or any(map(_SECRET_NAME.search, parse_qs(parts.query))):
            raise ValueError("a key in url would be published. Give it by headers_from_env")


@dataclass(frozen=True, kw_only=True)
class Http(Server):
    """A classifier, moderation route or chat guard behind a URL."""

    url: str = field()
    format: Format = "textsiege"


@dataclass(frozen=True, kw_only=True)
class Prompt(Server):
    """A language model that is asked for the class, here or through a chat route."""

    path: str | None = None
    template: str
    answers: list[str]  # one for each class
    max_length: int = field(default=512, metadata={"min": 1} | LATER)  # of the text, in tokens

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.path is None) == (self.url is None):
            raise ValueError("give either a path or a url")
        if "{text}" not in self.template:
            raise ValueError("template needs {text}")
        if len({answer.strip().casefold() for answer in self.answers} - {""}) < len(self.answers):
            raise ValueError("answers must all differ")


@dataclass(frozen=True)
class ZeroShot(Deployed):
    """An entailment model that is asked whether a text implies each class."""

    path: str
    template: str = "This example is {label}."
    labels: list[str] | None = None  # the words for each class; unset: its name

    def __post_init__(self) -> None:
        if "{label}" not in self.template:
            raise ValueError("template needs {label}")


def filled(template: str, text: Text) -> str:
    """In one pass, so that braces in the template or the text stay as they are."""
    texts = fields_of(text)
    return _SLOT.sub(lambda slot: texts[-1] if slot[1] else texts[0], template)
