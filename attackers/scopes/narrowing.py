"""An attack's settings within a scope. One that has no edit of that scope is given the scope's."""

from dataclasses import replace

from textsiege.attackers.recipes.exhaustive import DEFAULT_CANDIDATES, Exhaustive
from textsiege.attackers.settings import (
    AnyScope,
    CascadeSettings,
    ExhaustiveSettings,
    NameSwapSettings,
    Scope,
    SearchSettings,
    Settings,
    TransferSettings,
    WordSwapSettings,
)
from textsiege.attackers.threats import Threat


def within(scope: Scope, settings: Settings) -> Settings:
    """Raises ValueError if the attack cannot work there."""
    if isinstance(settings, TransferSettings):
        return settings  # each of its texts keeps the scope of its source
    if isinstance(settings, CascadeSettings):
        if scope == "entity-swap":  # every stage would be the same search
            return within(scope, settings.stages[0][1])
        stages = ((name, within(scope, stage)) for name, stage in settings.stages)
        return CascadeSettings(tuple(stages), scope=scope)
    if scope == "entity-swap":
        settings = _swapping_names(settings)
    elif scope == "entity-typo" and settings.edit_kinds and settings.level == "word":
        settings = _making_typos(settings)
    return replace(settings, scope=scope)


def _swapping_names(settings: Settings) -> Settings:
    if not isinstance(settings, SearchSettings):
        raise ValueError('it does not search, and "entity-swap" needs an attack that does')
    count = settings.max_candidates or DEFAULT_CANDIDATES
    if isinstance(settings, ExhaustiveSettings):
        return ExhaustiveSettings("names", settings.radius, max_candidates=count)
    return NameSwapSettings(max_candidates=count, queries_per_word=settings.queries_per_word)


def _making_typos(settings: Settings) -> Settings:
    if isinstance(settings, ExhaustiveSettings):
        return Exhaustive("character", settings.radius).settings(Threat(), "portable")
    assert isinstance(settings, WordSwapSettings)
    return replace(
        settings,
        edits="character-draws",
        candidates=settings.max_candidates or DEFAULT_CANDIDATES,
        min_word_cosine=None,
        same_part_of_speech=False,
    )


def for_linker(settings: Settings, of_acronyms: bool) -> Settings:
    """Raises ValueError if the attack cannot work there."""
    if isinstance(settings, TransferSettings):
        return settings
    scope: AnyScope = "acronym" if of_acronyms else "mention"
    if isinstance(settings, CascadeSettings):
        kept = (each for each in settings.stages if of_acronyms or each[1].level == "character")
        return CascadeSettings(
            tuple((name, for_linker(stage, of_acronyms)) for name, stage in kept), scope=scope
        )
    if not of_acronyms and settings.edit_kinds and settings.level == "word":
        raise ValueError(
            'another word would name another thing. Use "typos", "charmer" or "deepwordbug"'
        )
    if not of_acronyms and isinstance(settings, SearchSettings):
        settings = replace(settings, similarities=(), max_word_share=None)
    return replace(settings, scope=scope)


def for_classes(settings: Settings) -> Settings:
    """The same search, without its scope."""
    if isinstance(settings, CascadeSettings):
        return CascadeSettings(tuple((name, for_classes(stage)) for name, stage in settings.stages))
    return replace(settings, scope=None)
