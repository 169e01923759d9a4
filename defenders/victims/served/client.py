"""Each text goes to the server once, in batches, several at a time, while the searches run on."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import RLock
from typing import Any

from textsiege.core.faults import Halt
from textsiege.core.text import Text, digest
from textsiege.defenders.victims.deployed import Server

from .answer_store import AnswerStore
from .connection import Connection, Faulty, Refused, Unavailable
from .formats import Format

ATTEMPTS = 11  # over half a minute
FEW_ATTEMPTS = 6  # where the fault is more likely the config's or a text's

Batch = dict[bytes, Text]  # by digest


class Client:
    """Without a `connection`, it gives only the stored answers."""

    def __init__(
        self, server: Server, format: Format, store: AnswerStore, connection: Connection | None
    ) -> None:
        self.store = store
        self._connection = connection
        self._batch_size = server.batch_size if format.takes_batches else 1
        self._max_queries = server.max_queries or math.inf
        self._threads = ThreadPoolExecutor(server.concurrency)
        self._lock = RLock()
        self._waiting: Batch = {}
        self._sent: dict[bytes, Future[None]] = {}
        self._refusals: dict[bytes, str] = {}
        self._halt: str | None = None
        self._queries = 0
        self._successes = 0
        self._harmless: Text | None = None  # a text that the server has answered

    def expect(self, texts: Sequence[Text]) -> None:
        with self._lock:
            for key, text in zip(map(digest, texts), texts, strict=True):
                is_asked = key in self._sent or key in self._waiting or key in self._refusals
                if not is_asked and self.store.get(key) is None:
                    self._waiting[key] = text
            self._send(at_least=self._batch_size)

    def answers(self, texts: Sequence[Text]) -> list[Any]:
        keys = list(map(digest, texts))
        with self._lock:
            self.expect(texts)
            self._send(at_least=1)
            requests = {self._sent[key] for key in keys if key in self._sent}
        try:
            wait(requests)
        except KeyboardInterrupt:
            self._stop("the run was stopped")
            raise
        answers = list(map(self.store.get, keys))
        if unanswered := [key for key, answer in zip(keys, answers, strict=True) if answer is None]:
            raise self._reason(unanswered[0])
        return answers

    def afresh(self, texts: Sequence[Text]) -> list[Any]:
        """The server's answers now, which are not stored."""
        assert self._connection is not None
        self._queries += len(texts)
        try:
            answers = [self._connection.ask([text], ATTEMPTS)[0] for text in texts]
        except (Refused, Faulty, Unavailable) as error:
            raise Halt(str(error)) from None
        for text in texts:
            self._note_success(text)
        return answers

    def _note_success(self, text: Text) -> None:
        self._successes += 1
        self._harmless = text

    def _is_up(self) -> bool:
        assert self._connection is not None
        if self._harmless is None:
            return False
        try:
            self._connection.ask([self._harmless], 1)
        except (Refused, Faulty, Unavailable):
            return False
        return True

    def _reason(self, key: bytes) -> Exception:
        if key in self._refusals:
            return Refused(self._refusals[key])
        if self._connection is None:
            return Halt("the run folder lacks one of the server's answers")
        with self._lock:
            requests = set(self._sent.values())
        wait(requests)  # what is paid for is kept
        return Halt(
            self._halt
            or f"it reached max_queries ({self._max_queries:,}). Run again to go on from here"
        )

    def _send(self, at_least: int) -> None:
        while len(self._waiting) >= at_least and self._connection and not self._halt:
            size = int(min(self._batch_size, self._max_queries - self._queries))
            if size <= 0:
                return
            batch = {key: self._waiting.pop(key) for key in list(islice(self._waiting, size))}
            self._queries += len(batch)
            self._sent |= dict.fromkeys(batch, self._threads.submit(self._fetch, batch))

    def _fetch(self, batch: Batch) -> None:
        successes = self._successes
        try:
            faults = self._ask(batch, ATTEMPTS if successes else FEW_ATTEMPTS)
            # A fault is a text's only if the server answers others meanwhile.
            if faults and self._successes == successes and not self._is_up():
                raise Unavailable(next(iter(faults.values())))
            self._refusals |= faults
        except Unavailable as error:
            self._stop(f"{error}. Run again when that is mended")
        except Exception as error:
            self._stop(str(error))
        finally:
            with self._lock:
                for key in batch:
                    del self._sent[key]

    def _ask(self, batch: Batch, attempts: int) -> dict[bytes, str]:
        """Store the answers, halving a batch that fails. Gives the texts that made it fail."""
        assert self._connection is not None
        try:
            if len(batch) <= self._batch_size:
                answers = self._connection.ask(list(batch.values()), attempts)
                self.store.add(dict(zip(batch, answers, strict=True)))
                self._note_success(next(iter(batch.values())))
                return {}
        except Refused as error:
            if len(batch) == 1:
                self._refusals |= dict.fromkeys(batch, str(error))
                return {}
        except Faulty as error:
            if not self._successes:
                raise Unavailable(error) from None
            if len(batch) == 1:
                return dict.fromkeys(batch, str(error))
            attempts = min(attempts, FEW_ATTEMPTS)
        items = list(batch.items())
        middle = (len(items) + 1) // 2
        faults = self._ask(dict(items[:middle]), attempts) | self._ask(
            dict(items[middle:]), attempts
        )
        if not faults and self._refusals.keys().isdisjoint(batch):  # so its size was the cause
            self._batch_size = min(self._batch_size, middle)
        return faults

    def _stop(self, reason: str) -> None:
        self._halt = self._halt or reason
        if self._connection:
            self._connection.stopped.set()
