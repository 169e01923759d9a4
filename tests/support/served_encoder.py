"""Load a tiny stand-in for the Universal Sentence Encoder from loopback, and then with no server.

It is a script, for an environment that has the `reference` extra.
"""

import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np

from textsiege.attackers.adapter import resource_sets

TABLE = np.arange(40, dtype=np.float32).reshape(10, 4)


def save_encoder(folder):
    import tensorflow as tf

    class ByLength(tf.Module):
        def __init__(self):
            self.table = tf.Variable(TABLE)

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def __call__(self, texts):
            return tf.gather(self.table, tf.strings.length(texts))

    tf.saved_model.save(ByLength(), str(folder / "encoder"))
    shutil.make_archive(folder / "encoder", "gztar", folder / "encoder")


def check_encoder(device):
    vectors = resource_sets.ReferenceResources(device, None).encode(["a", "film"])
    np.testing.assert_array_equal(vectors, TABLE[[1, 4]])


if __name__ == "__main__":
    with TemporaryDirectory() as served:
        save_encoder(Path(served))
        handler = partial(SimpleHTTPRequestHandler, directory=served)
        with HTTPServer(("127.0.0.1", 0), handler) as server:
            address = f"http://127.0.0.1:{server.server_port}/encoder.tar.gz"
            resource_sets.UNIVERSAL_SENTENCE_ENCODER = address
            Thread(target=server.serve_forever, daemon=True).start()
            check_encoder("cpu")
            server.shutdown()
    for device in ("cpu", "cuda", "cuda:1", "mps"):
        check_encoder(device)
