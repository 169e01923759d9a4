"""The config keys of servers and language models."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Literal

from textsiege.core.text import Text, fields_of
from textsiege.victims.external import BlackBox, Deployed

Format = Literal["textsiege", "tei", "openai-moderation", "openai-chat"]
HEADER_FROM_ENV = re.compile(r"\s*([\w-]+)\s*=\s*(\w+ )?\$?([A-Za-z_]\w*)\s*", re.ASCII)
SECRET = {"secret": True}  # no message shows the value, and no sweep puts it in a name
UNUSED_KEYS = {
    "textsiege": ["logprobs"],
    "tei": ["logprobs", "model", "negatives"],
    "openai-moderation": ["logprobs", "negatives"],
    "openai-chat": ["batch_size", "scores", "negatives"],
}
_ADDRESS = re.compile(
    r"https?://([\w.-]+|\[[\da-f:.]+\])(:[1-9]\d{0,4})?([/?#]\S*)?", re.IGNORECASE
)
_SLOT = re.compile(r"\{text(_pair)?\}")


@dataclass(frozen=True, kw_only=True)
class Server(Deployed, BlackBox):
    """How to reach a server."""

    url: str | None = field(default=None, metadata=SECRET)
    model: str | None = None  # as the server calls it
    headers_from_env: list[str] | None = field(default=None, metadata=SECRET)
    batch_size: int = field(default=32, metadata={"min": 1, "max": 10_000})
    concurrency: int = field(default=4, metadata={"min": 1, "max": 256})
    requests_per_second: float | None = field(default=None, metadata={"min": 0.001})
    request_timeout: float = field(default=60.0, metadata={"above": 0, "max": 86_400})  # seconds
    max_queries: int | None = field(default=None, metadata={"min": 1})
    logprobs: bool = True  # ask a chat route for them

    def __post_init__(self) -> None:
        if not all(map(HEADER_FROM_ENV.fullmatch, self.headers_from_env or ())):
            raise ValueError(
                'write each of headers_from_env as "Header=VARIABLE" or "Authorization=Bearer '
                "VARIABLE\", with the variable's name and not its value"
            )
        if self.url is not None and not _ADDRESS.fullmatch(self.url):
            raise ValueError(
                "url must be http:// or https://, a host, and any port, path and query. Give a "
                "user and password by headers_from_env"
            )

    def refuse_given(self, keys: Iterable[str], reason: str) -> None:
        """Refuse a key that would have no effect."""
        defaults = {each.name: each.default for each in fields(self)}
        for key in keys:
            if getattr(self, key) != defaults[key]:
                raise ValueError(f"{key} has no effect {reason}. Leave it out")


@dataclass(frozen=True, kw_only=True)
class Http(Server):
    """A classifier, moderation route or chat guard behind a URL."""

    url: str = field(metadata=SECRET)
    format: Format = "textsiege"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_given(UNUSED_KEYS[self.format], f'in the format "{self.format}"')


@dataclass(frozen=True, kw_only=True)
class Prompt(Server):
    """A language model that is asked for the class, here or through a chat route."""

    path: str | None = None
    template: str
    answers: list[str]  # one for each class
    max_length: int = field(default=512, metadata={"min": 1})  # of the text, in tokens

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.path is None) == (self.url is None):
            raise ValueError("give either a path or a url")
        if "{text}" not in self.template:
            raise ValueError("template needs {text}")
        if len({answer.strip().casefold() for answer in self.answers} - {""}) < len(self.answers):
            raise ValueError("answers must all differ")
        if self.url:
            self.refuse_given([*UNUSED_KEYS["openai-chat"], "max_length"], "on a chat route")
        else:
            self.refuse_given((each.name for each in fields(Server)), "without a url")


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
