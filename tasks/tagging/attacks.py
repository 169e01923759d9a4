"""Attacks on a tagger: each keeps to a scope, and is given edits of that scope if it has none."""

from dataclasses import replace

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.method import AttackMethod
from textsiege.attackers.methods.exhaustive import Exhaustive
from textsiege.attackers.methods.name_swap import NameSwap
from textsiege.attackers.methods.non_adaptive import Transfer
from textsiege.attackers.methods.suite import Standard
from textsiege.attackers.methods.word_swap import WordSwapAttack
from textsiege.attackers.search import DEFAULT_CANDIDATES, SearchAttack
from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.tagging.entities import entities_in, words_in
from textsiege.tasks.tagging.scopes import Context, EntitySwap, EntityTypo
from textsiege.tasks.tagging.task import Tagging

CONSTRAINTS = {"context": Context, "entity-typo": EntityTypo, "entity-swap": EntitySwap}


class TaggingAttacks(TaskAttacks[Tagging]):
    defaults = (
        {"kind": "textfooler"},
        {"kind": "deepwordbug", "scope": "entity-typo"},
        {"kind": "exhaustive", "scope": "entity-swap"},
    )
    scopes = tuple(CONSTRAINTS)

    def restrict_to_scope(self, attack: AttackMethod, scope: str | None = None) -> AttackMethod:
        scope = scope or "context"
        if isinstance(attack, Transfer):
            return attack  # each of its texts keeps the scope of its source
        if isinstance(attack, Standard):
            stages = tuple(
                (name, self.restrict_to_scope(each, scope)) for name, each in attack.stages
            )
            if scope == "entity-swap":  # every stage is now the same search
                return stages[0][1]
            attack = replace(attack, stages=stages)
        elif scope == "entity-swap":
            attack = _swapping_names(attack)
        elif scope == "entity-typo" and attack.edit_kinds and attack.edit_level == "word":
            attack = _making_typos(attack)
        return replace(attack, scope=scope)

    def names_in(self, target: Target) -> list[str]:
        words = words_in(target.attacked)
        return [words[place] for entity in entities_in(target.label) for place in entity.places]

    def constraint(self, target: Target, scope: str | None) -> EditConstraint:
        return CONSTRAINTS[scope](target) if scope else EditConstraint(target)


def _swapping_names(attack: AttackMethod) -> AttackMethod:
    if isinstance(attack, Exhaustive):
        return attack.over_words("names", attack.max_candidates)
    if not isinstance(attack, SearchAttack):
        raise ValueError('it does not search, and "entity-swap" needs an attack that does')
    count = attack.max_candidates or DEFAULT_CANDIDATES
    return NameSwap(max_candidates=count, queries_per_word=attack.queries_per_word)


def _making_typos(attack: AttackMethod) -> AttackMethod:
    if isinstance(attack, Exhaustive):
        return attack.over_characters()
    if not isinstance(attack, WordSwapAttack):
        raise ValueError('it cannot make the typos of "entity-typo"')
    return replace(
        attack,
        edits="character-draws",
        candidates=attack.max_candidates or DEFAULT_CANDIDATES,
        min_word_cosine=None,
        same_part_of_speech=False,
    )
