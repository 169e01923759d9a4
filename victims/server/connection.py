"""One request at a time from each thread, with its retries, within the server's limits."""

import json
import os
import re
import time
import weakref
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from itertools import groupby
from threading import Event, Lock
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import httpx
import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from textsiege.core.errors import VictimUnavailable
from textsiege.core.text import Text, one_line, origin_of
from textsiege.victims.server.formats import Format, format_of
from textsiege.victims.settings import HEADER_FROM_ENV, Server

LONGEST_PAUSE = 600
FIRST_WAIT = 0.05  # seconds; each further one doubles
LONGEST_WAIT = 10
ATTEMPTS = 11  # over half a minute
ATTEMPTS_WHILE_BUSY = 20  # over two minutes, which lets a model load
FEW_ATTEMPTS = 6  # at an address that has never answered, which is more likely a wrong one
ATTEMPTS_IN_SILENCE = 2
OF_THE_TEXTS = (400, 413, 422)
QUOTED = 300  # characters of a server's message
OTHER_FORMAT = "If it takes other JSON, set `format`, or describe it with `request` and `response`"


class RequestRejected(ValueError):
    """The server will not score these texts. It may score fewer, or others."""


class ServerError(ValueError):
    """The server failed, or gave something else than answers. The texts may be the cause."""


class ServerTimeout(ServerError):
    """No answer came within `request_timeout`."""


class ServerUnavailable(Exception):
    """The server is out of reach."""


class ServerBusy(ServerUnavailable):
    """The server says that it cannot answer yet."""


class Connection:
    """All that a server says enters through `_post`, which takes the keys out of it."""

    def __init__(self, server: Server, format: Format, public_words: Iterable[str]) -> None:
        assert server.url is not None
        self.origin = origin_of(server.url)
        self._format = format
        self._url = _with_route(server.url, format.route)
        headers, secrets = _headers(server.headers_from_env or ())
        if (request := _with_keys(server.request, secrets)) != server.request:
            self._format = format_of(replace(server, request=request))  # type: ignore[arg-type]
        public = [*public_words, format.route, *format.fields]
        self._redact = Redactor([*secrets, *secrets_in(server.url)], public)
        self._timeout = server.request_timeout
        self._http = httpx.Client(
            headers=headers,
            timeout=server.request_timeout,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=server.concurrency),
            follow_redirects=False,
            trust_env=self.origin.startswith("https:"),  # a proxy would read the keys of plain HTTP
        )
        weakref.finalize(self, self._http.close)
        self._gap = 1 / server.requests_per_second if server.requests_per_second else 0
        self._next_turn = 0.0
        self._turns = Lock()
        self.stopped = Event()
        self.successes = 0
        self.last_fault = ""  # since the last success

    def ask(self, texts: Sequence[Text], attempts: int) -> list[Any]:
        """`attempts` holds for a fault that the texts may cause. Any other has its own number."""

        def is_last(state: RetryCallState) -> bool:
            assert state.outcome is not None
            error = state.outcome.exception()
            self.last_fault = str(error)
            limits: dict[type, int] = {
                ServerBusy: ATTEMPTS_WHILE_BUSY,
                ServerUnavailable: ATTEMPTS if self.successes else FEW_ATTEMPTS,
                ServerTimeout: min(attempts, ATTEMPTS_IN_SILENCE),
            }
            tries[type(error)] += 1
            return tries[type(error)] >= limits.get(type(error), attempts)

        tries = Counter[type]()
        # No jitter: it would draw from the generator that the searches have seeded.
        retrying = Retrying(
            retry=retry_if_exception_type((ServerError, ServerUnavailable)),
            stop=is_last,
            wait=wait_exponential(FIRST_WAIT, max=LONGEST_WAIT),
            sleep=self._sleep,
            reraise=True,
        )
        answers = retrying(self._post, texts)
        self.successes += 1
        self.last_fault = ""
        return answers

    def _post(self, texts: Sequence[Text]) -> list[Any]:
        self._wait_for_a_turn()
        body = self._format.request(texts)
        # Until it has answered once, the likeliest fault is that it speaks another format.
        sent = (
            ""
            if self.successes
            else f". It was sent {self._quoted(json.dumps(body))}. {OTHER_FORMAT}"
        )
        try:
            response = self._http.post(self._url, json=body)
        except (httpx.ReadTimeout, httpx.WriteTimeout, httpx.ConnectTimeout):
            raise ServerTimeout(
                f"{self.origin} gave no answer in {self._timeout:g} seconds, its request_timeout"
            ) from None
        except (httpx.RequestError, httpx.InvalidURL) as error:
            cause = self._quoted(str(error) or type(error).__name__)
            raise ServerUnavailable(f"{self.origin} cannot be reached ({cause})") from None
        self._check(response, sent)
        try:
            answers = self._format.answers(response.json())
        except (ValueError, LookupError, msgspec.ValidationError) as error:
            cause = self._quoted(str(error))
            said = f": {self._quoted(response.text)}{sent}" if sent else ""
            raise ServerError(f"its answer is not of the given `format` ({cause}){said}") from None
        if len(answers) != len(texts):
            raise ServerError(f"it gave {len(answers)} answers for {len(texts)} texts{sent}")
        if not _is_finite(answers):
            raise ServerError("it gave scores that are not finite")
        return self._redact(answers)

    def _check(self, response: httpx.Response, sent: str) -> None:
        status = response.status_code
        if response.is_success:
            return
        if status in (401, 403):  # whose message may quote the two ends of the key
            raise VictimUnavailable(
                f"the server answered {status}. Check the key, and headers_from_env"
            )
        said = f"the server answered {status} ({self._quoted(response.text)})"
        if status in OF_THE_TEXTS:
            raise RequestRejected(said + sent)
        if pause := _seconds_in(response.headers.get("Retry-After", "")):
            if pause > LONGEST_PAUSE:
                raise VictimUnavailable(
                    f"{said}, and asks for {pause:,.0f} seconds' pause. Run again then"
                )
            with self._turns:
                self._next_turn = max(self._next_turn, time.monotonic() + pause)
        if status in (424, 500):
            raise ServerError(said + sent)
        if status in (408, 429) or status > 501:
            raise ServerBusy(said)
        raise VictimUnavailable(f"{said}. Check its url; a redirect is never followed{sent}")

    def _wait_for_a_turn(self) -> None:
        while True:
            with self._turns:
                wait = self._next_turn - time.monotonic()
                if wait <= 0 and not self.stopped.is_set():
                    self._next_turn = time.monotonic() + self._gap
                    return
            self._sleep(wait)

    def _sleep(self, seconds: float) -> None:
        if self.stopped.wait(seconds):
            raise VictimUnavailable("the run was stopped")

    def _quoted(self, text: str) -> str:
        return one_line(self._redact(text[: 100 * QUOTED]))[:QUOTED]


def _with_route(url: str, route: str) -> str:
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if route.startswith("/v1") and path.endswith("/v1"):
        return parts._replace(path=path + route.removeprefix("/v1")).geturl()
    return parts._replace(path=parts.path if path else route).geturl()


def _headers(listed: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The headers, and the texts that no message may hold."""
    headers, secrets = {}, []
    for number, match in enumerate(filter(None, map(HEADER_FROM_ENV.fullmatch, listed)), 1):
        header, scheme, variable = match.groups("")
        value = _key_in(variable, f"entry {number} of headers_from_env")
        headers[header] = scheme + value
        secrets += value.split()[1:] or [value]
    return headers, secrets


def _with_keys(template: Any, secrets: list[str]) -> Any:
    """The request with each "{env:NAME}" filled in, before any text is. Adds them to `secrets`."""
    if isinstance(template, dict):
        return {key: _with_keys(value, secrets) for key, value in template.items()}
    if isinstance(template, list):
        return [_with_keys(value, secrets) for value in template]
    if isinstance(template, str) and (named := re.fullmatch(r"\{env:(.*)\}", template)):
        secrets.append(_key_in(named[1], "each {env:NAME} of request"))
        return secrets[-1]
    return template


def _key_in(variable: str, place: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        raise VictimUnavailable(  # without the name, which may be the key itself
            f"{place} must name an environment variable that is set, to one line of ASCII. Write "
            "the variable's name there, and not the key"
        )
    return value


def _seconds_in(retry_after: str) -> float:
    """It is a number of seconds, or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0


def _is_finite(answers: list[Any]) -> bool:
    try:
        json.dumps(answers, allow_nan=False)
    except ValueError:
        return False
    return True


HIDDEN = "[hidden]"
PIECE = 8  # a reply may be cut or wrapped, so this many characters of a key are hidden too
SHORTEST_URL_SECRET = 4


class Redactor:
    """`public` has the words that are published anyway, and that an answer may need."""

    def __init__(self, secrets: Iterable[str], public: Iterable[str]) -> None:
        words = " ".join(public).casefold()
        spellings = (spelling for secret in secrets for spelling in _spellings(secret))
        pieces = {
            spelling[start : start + PIECE]
            for spelling in spellings
            for start in range(max(1, len(spelling) - PIECE + 1))
        }
        hidden = sorted((each for each in pieces if each.casefold() not in words), key=len)
        alternatives = "|".join(map(re.escape, reversed(hidden)))
        self._pattern = re.compile(f"(?=({alternatives}))", re.IGNORECASE) if hidden else None

    def __call__(self, value: Any) -> Any:
        """A text or any JSON value, without the secrets."""
        if self._pattern is None:
            return value
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self, value))
        if not isinstance(value, str):
            return value
        covered = {at for found in self._pattern.finditer(value) for at in range(*found.span(1))}
        runs = groupby(enumerate(value), key=lambda each: each[0] in covered)
        return "".join(HIDDEN if hides else "".join(c for _, c in run) for hides, run in runs)


def secrets_in(url: str) -> list[str]:
    """Any part of a path or a query may be a key, whatever it is called."""
    parts = urlsplit(url)
    pieces = re.split("[/?&;=]", f"{parts.path}?{parts.query}")
    return [piece for piece in pieces if len(piece) >= SHORTEST_URL_SECRET]


def _spellings(secret: str) -> set[str]:
    escaped = json.dumps(secret)[1:-1].replace("/", "\\/")
    return {secret, escaped, quote(secret, safe=""), unquote(secret)}
