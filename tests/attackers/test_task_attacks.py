import pytest

from support.errors import refused
from support.rules import settings_of
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.tagging.task import Tagging


@pytest.mark.parametrize(
    ("task", "kind", "scope", "code"),
    [
        (Classification(), "textfooler", "context", "unknown-scope"),
        (Tagging(), "textfooler", "mention", "unknown-scope"),
        (Classification(), "name-swap", None, "attack-unfit"),
        (Tagging(), "name-swap", "entity-typo", "attack-unfit"),
        (Tagging(), "gradient", None, "attack-unfit"),
        (Tagging(), "typos", "entity-swap", "attack-unfit"),
    ],
)
def test_an_attack_that_does_not_suit_the_task_is_refused(task, kind, scope, code):
    with refused(code, "mine", task.kind):
        task.attacks.check("mine", settings_of(kind), scope)


@pytest.mark.parametrize(
    ("kind", "scope", "edits"),
    [
        ("textfooler", None, {"neighbours"}),
        ("textfooler", "entity-typo", {"character-draws"}),
        ("exhaustive", "entity-typo", {"characters"}),
        ("standard", "entity-swap", {"names"}),
    ],
)
def test_an_attack_on_a_tagger_is_given_the_edits_of_its_scope(kind, scope, edits):
    attack = Tagging().attacks.restrict_to_scope(settings_of(kind), scope)
    assert (attack.scope, attack.edit_kinds) == (scope or "context", edits)
