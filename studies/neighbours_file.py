"""Write data/neighbours.jsonl: the counter-fitted neighbours of the words that studies/gpu attacks.

It is a small part of the vectors' size, for an offline GPU host. Under `li2021` no recipe reads
their cosines, so the attacks are the same.
"""

import json
import tomllib
from pathlib import Path

from textsiege.attackers.adapter.text import words_of
from textsiege.attackers.resources import word_vectors
from textsiege.tasks.data.files import download

STUDIES = Path(__file__).parent
OUT = STUDIES.parent / "data/neighbours.jsonl"


def attacked_words(config: Path) -> set[str]:
    test = tomllib.loads(config.read_text("utf-8"))["data"]["test"]
    path = download(test, test) if "://" in test else config.parent / test
    lines = path.read_text("utf-8", "replace").replace(",", " ").splitlines()
    return {word.lower() for line in lines for word in words_of(line)}


if __name__ == "__main__":
    table = word_vectors.load_word_vectors(download(word_vectors.URL, "URL", word_vectors.SHA256))
    words = {word for config in STUDIES.glob("gpu/*.toml") for word in attacked_words(config)}
    rows = ({"word": word, "neighbors": table[word]} for word in sorted(words & table.rows.keys()))
    OUT.parent.mkdir(exist_ok=True)
    OUT.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
