"""One request at a time from each thread, with its retries, within the server's limits."""

import json
import os
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Event, Lock
from typing import Any
from urllib.parse import urlsplit

import httpx
import msgspec
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from textsiege.core.faults import Halt
from textsiege.core.text import Text, one_line
from textsiege.defenders.victims.deployed import HEADER_FROM_ENV, Server

from .formats import Format

SECONDS_OF_SILENCE = 120
LONGEST_PAUSE = 600
FIRST_WAIT = 0.05  # seconds; each further one doubles
LONGEST_WAIT = 10
OF_THE_TEXTS = (400, 413, 422)


class Refused(ValueError):
    """The server will not score these texts. It may score fewer, or others."""


class Faulty(ValueError):
    """The server failed, or gave something else than answers. The texts may be the cause."""


class Unavailable(Exception):
    """The server is busy or out of reach."""


class Connection:
    def __init__(self, server: Server, format: Format) -> None:
        assert server.url is not None
        self._format = format
        self._url = _with_route(server.url, format.route)
        headers, self._secrets = _headers(server.headers_from_env or ())
        self._http = httpx.Client(
            headers=headers,
            timeout=SECONDS_OF_SILENCE,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=server.concurrency),
            follow_redirects=False,
            trust_env=self._url.startswith("https:"),  # a proxy would read the keys of plain HTTP
        )
        weakref.finalize(self, self._http.close)
        self._gap = 1 / server.requests_per_second if server.requests_per_second else 0
        self._next_turn = 0.0
        self._turns = Lock()
        self.stopped = Event()

    def ask(self, texts: Sequence[Text], attempts: int) -> list[Any]:
        # No jitter: it would draw from the generator that the searches have seeded.
        retrying = Retrying(
            retry=retry_if_exception_type((Faulty, Unavailable)),
            stop=stop_after_attempt(attempts),
            wait=wait_exponential(FIRST_WAIT, max=LONGEST_WAIT),
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._post, texts)

    def _post(self, texts: Sequence[Text]) -> list[Any]:
        self._wait_for_a_turn()
        try:
            response = self._http.post(self._url, json=self._format.request(texts))
        except httpx.RequestError as error:
            cause = self._without_secrets(str(error) or type(error).__name__)
            raise Unavailable(f"{self._url} cannot be reached ({cause})") from None
        self._check(response)
        try:
            answers = self._format.answers(response.json())
        except (ValueError, LookupError, msgspec.ValidationError) as error:
            cause = self._without_secrets(str(error))
            raise Faulty(f"its answer is not of the given `format` ({cause})") from None
        if len(answers) != len(texts):
            raise Faulty(f"it gave {len(answers)} answers for {len(texts)} texts")
        if not _is_finite(answers):
            raise Faulty("it gave scores that are not finite")
        return answers

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if response.is_success:
            return
        if status in (401, 403):  # whose message may quote a part of the key
            raise Halt(f"the server answered {status}. Check the key, and headers_from_env")
        said = f"the server answered {status} ({self._without_secrets(response.text)})"
        if status in OF_THE_TEXTS:
            raise Refused(said)
        if pause := _seconds_in(response.headers.get("Retry-After", "")):
            if pause > LONGEST_PAUSE:
                raise Halt(f"{said}, and asks for {pause:,.0f} seconds' pause. Run again then")
            with self._turns:
                self._next_turn = max(self._next_turn, time.monotonic() + pause)
        if status in (424, 500):
            raise Faulty(said)
        if status in (408, 429) or status > 501:
            raise Unavailable(said)
        raise Halt(f"{said}. Check its url and format; a redirect is never followed")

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
            raise Halt("the run was stopped")

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return one_line(text)[:200]


def _with_route(url: str, route: str) -> str:
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if route.startswith("/v1") and path.endswith("/v1"):
        return parts._replace(path=path + route.removeprefix("/v1")).geturl()
    return parts._replace(path=parts.path if path else route).geturl()


def _headers(listed: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The headers, and the texts that no message may hold."""
    headers, secrets = {}, []
    for match in filter(None, map(HEADER_FROM_ENV.fullmatch, listed)):
        header, scheme, variable = match.groups("")
        value = os.environ.get(variable, "").strip()
        if not (value and value.isascii() and value.isprintable()):
            shown = (
                variable if variable.isupper() else "its variable"
            )  # which may be the key itself
            raise Halt(f"the header {header} needs {shown} set, to one line of ASCII")
        headers[header] = scheme + value
        secret = value.split()[-1]
        secrets += [secret, json.dumps(secret)[1:-1].replace("/", "\\/")]
    return headers, secrets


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
