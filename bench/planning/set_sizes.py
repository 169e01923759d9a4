"""How many texts an exhaustive attack may have to try, and the refusal of too many."""

from collections.abc import Iterable, Iterator

from textsiege.attackers.base import Target
from textsiege.attackers.recipes.exhaustive import Exhaustive
from textsiege.attackers.settings import ExhaustiveSettings
from textsiege.bench.inputs import Inputs
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example


def set_sizes(
    settings: ExhaustiveSettings, examples: Iterable[Example], inputs: Inputs
) -> Iterator[int]:
    from textsiege.attackers.adapter.edit_sets import places_in, set_size
    from textsiege.attackers.scopes.fences import fence_for

    dataset = inputs.dataset
    for example in examples:
        target = Target.of(example, 0, dataset.attack_field, dataset.task)
        places = places_in(target.attacked, settings, inputs.resources, fence_for(target, settings))
        yield set_size(places, settings.radius)


def refuse_sets_out_of_reach(inputs: Inputs) -> None:
    config = inputs.config
    sample = inputs.dataset.sample
    for attack in config.attacks:
        if not isinstance(recipe := attack.method, Exhaustive):
            continue
        settings = config.attack_settings(attack)
        assert isinstance(settings, ExhaustiveSettings)
        total = 0
        for count, size in enumerate(set_sizes(settings, sample, inputs), 1):
            total += size
            if total > recipe.max_texts:
                narrower = "max_candidates" if settings.level == "word" else "operations, alphabet"
                amount = f"{total:,}" if total < 10**15 else "over 10^15"
                raise UsageError(
                    f'attack "{attack.name}" is out of reach: it has {amount} texts to try for '
                    f"{count:,} of the {len(sample):,} examples, and its max_texts is "
                    f"{recipe.max_texts:,}. Cut its radius, {narrower} or data.sample, or raise "
                    "max_texts."
                )
