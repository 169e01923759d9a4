"""What `data.language` changes: the helper models, and which attacks and defences there are."""

from collections.abc import Sequence

from textsiege.attackers.method import WORDNET_EDITS, AttackMethod
from textsiege.bench.config.entries import Table, is_list_of_tables
from textsiege.core.errors import UsageError

HELPER_MODELS = {
    "masked_lm": "FacebookAI/xlm-roberta-base",
    "sentence_encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
# The default attacks that need English, each with what takes its place.
REPLACEMENTS: dict[str, list[Table]] = {
    "textfooler": [{"kind": "bae"}],
    "textbugger": [{"kind": "deepwordbug"}],
    "bert-attack": [],
    "standard": [{"kind": "label-only", "level": "character"}, {"kind": "disguise-all"}],
}
WORKING = (
    'These work: "bae", "bert-attack", "deepwordbug", "charmer", "disguise", "disguise-all", '
    '"typos", and "label-only" or "exhaustive" with level = "character". With your own '
    "resources.neighbours, so do the attacks on synonyms"
)


def with_multilingual_defaults(tables: Table) -> Table:
    def for_any_language(table: Table) -> Table:
        if is_list_of_tables(parts := table.get("with")):
            table = table | {"with": list(map(for_any_language, parts or ()))}
        # Only English has a dictionary to tell typos by.
        swept = table.get("sweep")
        has_words = isinstance(swept, dict) and "words" in swept
        return {"words": "rare"} | table if table.get("kind") == "love" and not has_words else table

    tables = dict(tables)
    if isinstance(resources := tables.get("resources", {}), dict):
        tables["resources"] = HELPER_MODELS | resources
    if is_list_of_tables(tables.get("defenders")):
        tables["defenders"] = list(map(for_any_language, tables["defenders"]))
    return tables


def multilingual_attacks(defaults: Sequence[Table]) -> list[Table]:
    replaced = (new for old in defaults for new in REPLACEMENTS.get(old["kind"], [old]))
    return list({repr(table): table for table in replaced}.values())


def refuse_english_attack(name: str, method: AttackMethod, has_table: bool) -> None:
    needed = WORDNET_EDITS - {"neighbours"} if has_table else WORDNET_EDITS | {"bugs"}
    if method.edit_kinds & needed:
        raise UsageError(f'the attack "{name}" needs English. {WORKING}.', "needs-english")


def refuse_english_defence(name: str, kind: str) -> None:
    if kind in ("spelling", "normalise"):
        raise UsageError(f'"{name}" rewrites English words. Try "edit-training".', "needs-english")
