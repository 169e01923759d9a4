"""The neighbour tables that a config may give by name."""

from typing import NamedTuple


class PublishedTable(NamedTuple):
    url: str
    sha256: str
    key: str  # of its contents, by which a copy in any format is known


PUBLISHED_TABLES = {
    # Jia, Raghunathan, Göksel and Liang (2019), under the MIT licence.
    "jia2019": PublishedTable(
        "https://raw.githubusercontent.com/robinjia/certified-word-sub/"
        "42006fe9ea68663443be794a96d9daccfc664dc4/data/counterfitted_neighbors.json",
        "103247143f39bd5dd66850f3a912393392641dbd98093c61e2b24a4cc8a96fb0",
        "065ec78151baeed5c0d3",
    )
}


def name_of_table(key: str) -> str | None:
    return next((name for name, table in PUBLISHED_TABLES.items() if table.key == key), None)
