"""Made-up messages, a filter that a hand calculation can follow, and a server for it."""

import json
import math
import random
import threading
import time
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.reviews import write_reviews

SPAM_WORDS = ("free", "prize", "cash", "winner", "claim", "urgent")
OTHER_WORDS = ("dinner", "tonight", "meeting", "call", "home", "later", "train", "ticket", "today")


def messages(count, seed):
    rng = random.Random(seed)
    found = {}
    while len(found) < count:
        is_spam = len(found) % 4 == 0
        loud = rng.sample(SPAM_WORDS, rng.randint(1, 5) if is_spam else rng.choice([0, 0, 0, 1]))
        words = loud + rng.sample(OTHER_WORDS, 8 - len(loud))
        rng.shuffle(words)
        found[" ".join(words)] = "spam" if is_spam else "ham"
    return list(found.items())


SPLITS = {"train": messages(200, 1), "validation": messages(140, 2), "test": messages(120, 3)}


def chance(text):
    loud = sum(word in SPAM_WORDS for word in text.lower().split())
    return 1 / (1 + math.exp(3 - 2 * loud - zlib.crc32(text.encode()) / 2**32))


def scores(texts):
    return [[1 - chance(text), chance(text)] for text in texts]


def write_config(folder, defenders, task="", attacks='{kind="disguise"}', data=""):
    for name, rows in SPLITS.items():
        write_reviews(folder / f"{name}.jsonl", rows)
    (folder / "filters.py").write_text(
        "from support.spam import chance, scores\n"
        "def single(texts):\n    return list(map(chance, texts))\n"
    )
    (path := folder / "spam.toml").write_text(
        f"defenders = [{defenders}]\nattacks = [{attacks}]\n"
        f'[task]\nkind = "detection"\npositive = "spam"\n{task}\n'
        f'[data]\nname = "messages"\ntest = "test.jsonl"\nvalidation = "validation.jsonl"\n{data}\n'
    )
    return str(path)


def plainly(body, number, headers):
    return 200, {"scores": scores(body["texts"])}, {}


class Log:
    def __init__(self):
        self.answered, self.starts, self.paths, self.headers = [], [], [], []
        self.open = self.most_open = 0
        self.lock = threading.Lock()


@contextmanager
def serving(reply=plainly, latency=0.0):
    """`reply` gives the status, body and headers for a request's body, number and headers."""
    log = Log()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with log.lock:
                number = len(log.starts)
                log.starts.append(time.monotonic())
                log.paths.append(self.path)
                log.headers.append(dict(self.headers))
                log.open += 1
                log.most_open = max(log.most_open, log.open)
            time.sleep(latency)
            status, answer, headers = reply(body, number, self.headers)
            with log.lock:
                log.open -= 1
                if status == 200 and isinstance(answer, dict | list):
                    log.answered += body.get("texts", [json.dumps(body)])
            if status is None:
                self.close_connection = True
                return
            content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(status)
            for header in (headers | {"Content-Length": len(content)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        log.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield log
        finally:
            server.shutdown()
