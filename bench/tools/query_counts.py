"""The most texts that a run may have a server score."""

import math
from collections.abc import Sequence

from textsiege.attackers.settings import (
    CascadeSettings,
    ExhaustiveSettings,
    SearchSettings,
    Settings,
    TransferSettings,
    TyposSettings,
)
from textsiege.bench.inputs import Inputs
from textsiege.bench.planning.set_sizes import set_sizes
from textsiege.core.examples import Example
from textsiege.core.text import field_of


def most_queries(settings: Settings, examples: Sequence[Example], inputs: Inputs) -> float:
    """Of the edited texts. The clean ones are among the test split's."""
    from textsiege.attackers.adapter.text import words_of

    match settings:
        case CascadeSettings(stages):
            return sum(most_queries(stage, examples, inputs) for _, stage in stages)
        case ExhaustiveSettings():
            return sum(set_sizes(settings, examples, inputs))
        case SearchSettings():
            texts = (field_of(example.text, inputs.dataset.attack_field) for example in examples)
            return sum(settings.query_budget(len(words_of(text))) for text in texts)
        case TransferSettings(stages):
            return len(stages) * len(examples)
        case TyposSettings(rates):
            return len(rates) * len(examples)
    return 0


def queries_text(queries: float, max_queries: int | None) -> str:
    if queries == math.inf:
        bound = "its queries have no bound, unless you set threat.queries_per_word or max_queries"
        return f"at most {max_queries:,} queries, its max_queries" if max_queries else bound
    if max_queries and max_queries < queries:
        return f"at most {max_queries:,} queries, its max_queries; to finish may take {queries:,}"
    return f"at most {queries:,} queries"
