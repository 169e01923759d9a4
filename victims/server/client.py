"""Each text goes to the server once, in batches, several at a time, while the searches run on."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from threading import Event, RLock
from typing import Any

import numpy as np

from textsiege.core.errors import VictimUnavailable
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.scores import ContractError, ScoreReader
from textsiege.victims.server.connection import (
    ATTEMPTS,
    Connection,
    RequestRejected,
    ServerError,
    ServerTimeout,
    ServerUnavailable,
)
from textsiege.victims.server.formats import Format
from textsiege.victims.settings import Server

SECONDS_BEFORE_A_NOTICE = 10
RETRIES = 3  # of a request that fails, before its texts come under suspicion

# Texts, each with the sign that its search has met an error, and so needs no further answer.
Batch = dict[Text, Event]


class Client:
    """Without a `connection`, it gives only the stored answers."""

    def __init__(
        self,
        server: Server,
        format: Format,
        store: AnswerStore,
        connection: Connection | None,
        warn: Callable[[str], None],
    ) -> None:
        self.store = store
        self._connection = connection
        self._warn = warn
        self._batch_size = server.batch_size if format.takes_batches else 1
        self._max_queries = server.max_queries or math.inf
        self._threads = ThreadPoolExecutor(server.concurrency)
        self._lock = RLock()
        self._waiting: Batch = {}
        self._sent: dict[Text, Future[None]] = {}
        self._errors: dict[Text, str] = {}
        self._read: Callable[[Any], object] | None = None
        self._unread: dict[Text, Any] = {}  # replies that came before `store_answers`
        self._halt: str | None = None
        self._queries = 0
        self._harmless: Text | None = None  # a text that the server has answered

    @property
    def spare_queries(self) -> float:
        return 0 if self._halt else self._max_queries - self._queries

    def store_answers(self, read: Callable[[Any], object]) -> None:
        """From now on, store each reply that `read` takes. Any other is an error of its text."""
        self._read = read
        replies, self._unread = self._unread, {}
        self._keep(replies)

    def start_again(self, store: AnswerStore) -> None:
        """Leave the stored answers behind, as those of another model."""
        self.store, self._read, self._errors = store, None, {}

    def expect(self, texts: Sequence[Text]) -> None:
        """Start on the texts of one search."""
        failed = Event()
        self._queue(dict.fromkeys(texts, failed), at_least=self._batch_size)

    def answers(self, texts: Sequence[Text]) -> list[Any]:
        """Raises RequestRejected if one of the texts has no answer."""
        found = self.replies(texts, stops_at_an_error=True)
        if error := next((self._errors[text] for text in texts if text in self._errors), None):
            raise RequestRejected(error)
        return [found[text] for text in texts]

    def replies(self, texts: Sequence[Text], stops_at_an_error: bool = False) -> dict[Text, Any]:
        """Those of the texts that have one."""
        found: dict[Text, Any] = {}
        while True:
            known = ((text, self._known(text)) for text in texts if text not in found)
            found |= {text: reply for text, reply in known if reply is not None}
            lacking = [text for text in texts if text not in found and text not in self._errors]
            if not lacking or (stops_at_an_error and any(text in self._errors for text in texts)):
                return found
            with self._lock:
                self._queue({text: Event() for text in lacking}, at_least=1)
                requests = {self._sent[text] for text in lacking if text in self._sent}
                is_stuck = not requests and not all(map(self._is_settled, lacking))
            if is_stuck:
                raise self._reason_to_halt()
            self._wait_for(requests)

    def uncached(self, texts: Sequence[Text]) -> list[Any]:
        """The reply to each text now, asked alone. None where it fails or is over the limit."""

        def reply(text: Text) -> Any:
            assert self._connection is not None
            with suppress(RequestRejected, ServerError):
                return self._connection.ask([text], RETRIES)[0]
            return None

        asked = texts[: int(min(len(texts), self.spare_queries))]
        self._queries += len(asked)
        requests = [self._threads.submit(reply, text) for text in asked]
        self._wait_for(requests)
        try:
            return [*(each.result() for each in requests), *[None] * (len(texts) - len(asked))]
        except ServerUnavailable as error:
            raise VictimUnavailable(str(error)) from None

    def first_error(self) -> str:
        return next(iter(self._errors.values()))

    def _known(self, text: Text) -> Any:
        return self._unread[text] if text in self._unread else self.store.get(text)

    def _is_settled(self, text: Text) -> bool:
        return text in self._errors or self._known(text) is not None

    def _wait_for(self, requests: Collection[Future[Any]]) -> None:
        assert self._connection is not None
        successes = self._connection.successes
        try:
            is_late = wait(requests, SECONDS_BEFORE_A_NOTICE).not_done
            if is_late and successes == self._connection.successes:
                cause = self._connection.last_fault or "it is silent"
                self._warn(
                    f"no answer for {SECONDS_BEFORE_A_NOTICE} seconds: {cause}. Still trying."
                )
            wait(requests)
        except KeyboardInterrupt:
            self._stop("the run was stopped")
            raise

    def _reason_to_halt(self) -> VictimUnavailable:
        if self._connection is None:
            return VictimUnavailable("the run folder lacks one of the server's answers")
        with self._lock:
            requests = set(self._sent.values())
        wait(requests)  # what is paid for is kept
        return VictimUnavailable(
            self._halt
            or f"it reached max_queries ({self._max_queries:,}). Run again to go on from here"
        )

    def _queue(self, batch: Batch, at_least: int) -> None:
        with self._lock:
            for text, failed in batch.items():
                if not (text in self._sent or text in self._waiting or self._is_settled(text)):
                    self._waiting[text] = failed
            while len(self._waiting) >= at_least and self._connection and self.spare_queries > 0:
                size = int(min(self._batch_size, self.spare_queries))
                part = {text: self._waiting.pop(text) for text in list(islice(self._waiting, size))}
                self._queries += len(part)
                self._sent |= dict.fromkeys(part, self._threads.submit(self._fetch, part))

    def _fetch(self, batch: Batch) -> None:
        try:
            self._ask(batch, RETRIES)
        except ServerUnavailable as error:
            self._stop(f"{error}. Run again when that is fixed")
        except Exception as error:
            self._stop(str(error))
        finally:
            with self._lock:
                for text in batch:
                    del self._sent[text]

    def _ask(self, batch: Batch, attempts: int) -> None:
        """Store the answers, and halve a batch that fails until the texts at fault are found."""
        texts = [text for text, failed in batch.items() if not failed.is_set()]
        if not texts:
            return
        if len(texts) <= self._batch_size:
            try:
                self._keep(dict(zip(texts, self._asked(texts, attempts), strict=True)))
                return
            except (RequestRejected, ServerError) as error:
                if len(texts) == 1:
                    self._errors[texts[0]] = str(error)
                    batch[texts[0]].set()
                    return
        middle = (len(texts) + 1) // 2
        for half in (texts[:middle], texts[middle:]):
            self._ask({text: batch[text] for text in half}, 1)
        if all(self._known(text) is not None for text in texts):
            self._batch_size = min(self._batch_size, middle)  # so its size was the cause

    def _asked(self, texts: list[Text], attempts: int) -> list[Any]:
        """A fault is put down to the texts only if the server answers another meanwhile."""
        assert self._connection is not None
        try:
            replies = self._connection.ask(texts, attempts)
        except ServerError as error:
            if attempts == 1 and texts[1:]:
                raise
            self._wait_until_it_is_up(error, texts)
            replies = self._connection.ask(texts, 1 if attempts > 1 else 2)
        self._harmless = texts[0]
        return replies

    def _wait_until_it_is_up(self, error: ServerError, texts: Iterable[Text]) -> None:
        assert self._connection is not None
        if self._harmless is not None:
            tries = [(self._harmless, ATTEMPTS)]
        else:
            tries = (
                [] if isinstance(error, ServerTimeout) else [(text, 1) for text in islice(texts, 2)]
            )
        for text, attempts in tries:
            with suppress(RequestRejected, ServerError):
                self._connection.ask([text], attempts)
                self._harmless = text
                return
        raise ServerUnavailable(error)

    def _keep(self, replies: dict[Text, Any]) -> None:
        if self._read is None:
            self._unread |= replies
            return
        for text, reply in replies.items():
            try:
                self._read(reply)
            except ValueError as error:
                self._errors[text] = str(error)
        self.store.add({text: each for text, each in replies.items() if text not in self._errors})

    def _stop(self, reason: str) -> None:
        self._halt = self._halt or reason
        if self._connection:
            self._connection.stopped.set()


class ServedVictim(Victim):
    def __init__(self, client: Client, format: Format, reader: ScoreReader) -> None:
        self.client = client
        self.gives_scores = reader.gives_scores
        self._format = format
        self._reader = reader

    def read(self, reply: Any) -> np.ndarray:
        """A reply's logits. Raises ContractError if it is no answer."""
        reader = self._reader
        return np.array(reader.logits(self._format.plain(reply, reader.names, reader.positive)))

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        return np.stack(list(map(self.read, self.client.answers(texts))))

    def expect(self, texts: Sequence[Text]) -> None:
        self.client.expect(texts)

    def uncached(self, texts: Sequence[Text]) -> list[np.ndarray | None]:
        """Each text's logits now, or None where the server gives no answer."""
        return list(map(self.read_if_an_answer, self.client.uncached(texts)))

    def read_if_an_answer(self, reply: Any) -> np.ndarray | None:
        with suppress(ContractError):
            return None if reply is None else self.read(reply)
        return None
