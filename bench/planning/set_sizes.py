"""How many texts an exhaustive attack may have to try, and the refusal of too many."""

from collections.abc import Iterable, Iterator

from textsiege.attackers.recipes.exhaustive import Exhaustive
from textsiege.attackers.settings import ExhaustiveSettings
from textsiege.bench.errors import UsageError
from textsiege.bench.inputs import Inputs
from textsiege.core.examples import Example
from textsiege.core.text import field_of


def set_sizes(
    settings: ExhaustiveSettings, examples: Iterable[Example], inputs: Inputs
) -> Iterator[int]:
    from textsiege.attackers.adapter.edit_sets import places_in, set_size

    for example in examples:
        text = field_of(example.text, inputs.dataset.attack_field)
        yield set_size(places_in(text, settings, inputs.resources), settings.radius)


def refuse_sets_out_of_reach(inputs: Inputs) -> None:
    config = inputs.config
    sample = inputs.dataset.sample
    for attack in config.attacks:
        if not isinstance(recipe := attack.method, Exhaustive):
            continue
        settings = recipe.settings(config.threat, config.resources.set)
        total = 0
        for count, size in enumerate(set_sizes(settings, sample, inputs), 1):
            total += size
            if total > recipe.max_texts:
                narrower = "max_candidates" if recipe.level == "word" else "operations, alphabet"
                amount = f"{total:,}" if total < 10**15 else "over 10^15"
                raise UsageError(
                    f'attack "{attack.name}" is out of reach: it has {amount} texts to try for '
                    f"{count:,} of the {len(sample):,} examples, and its max_texts is "
                    f"{recipe.max_texts:,}. Cut its radius, {narrower} or data.sample, or raise "
                    "max_texts."
                )
