"""The mistakes that show in a plug-in's class before any of it runs."""

import inspect
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from textsiege.attackers.methods.recipes import Attack
from textsiege.core.errors import UsageError
from textsiege.defenders.base import Defender

BASES: dict[str, type] = {"defenders": Defender, "attacks": Attack}
RESERVED = {"kind", "name", "sweep", "with", "checkpoint", "depends_on"}


def _is_member(value: Any) -> bool:
    """A method or a property, which a setting of its name would hide."""
    return callable(value) or isinstance(value, property)


def check_class(maker: Any, section: str, named: str) -> None:
    base: Any = BASES[section]
    if base not in getattr(maker, "__mro__", ()):
        package = ".".join(base.__module__.split(".")[:2])
        other = ", or a function from texts to scores" if base is Defender else ""
        raise UsageError(f"{named} must be a subclass of {package}.{base.__name__}{other}.")
    settable = (
        hint for hint in inspect.get_annotations(maker).values() if "ClassVar" not in str(hint)
    )
    if "__dataclass_fields__" not in vars(maker) and any(settable):
        raise UsageError(f"{named} has settings. Put @dataclass(frozen=True) above the class.")
    for field in fields(maker):
        owner = next((cls for cls in maker.__mro__ if field.name in vars(cls)), None)
        if owner and field.name not in inspect.get_annotations(owner):
            raise UsageError(
                f"{named} sets {field.name}, which has no effect there. Write `{field.name}: "
                "TYPE = VALUE` under @dataclass(frozen=True), or set it in the config."
            )
    members = {name for name in dir(base) if _is_member(inspect.getattr_static(base, name))}
    if reserved := {field.name for field in fields(maker)} & (RESERVED | members - {"rate"}):
        raise UsageError(f'{named} has a setting "{min(reserved)}", which is our name. Rename it.')
    hooks = ("train_step", "predict") if base is Defender else ("candidates",)
    for hook in hooks:
        defined = [name for name in vars(maker) if not name.startswith("_")]
        if hook not in defined and (close := get_close_matches(hook, defined, 1, 0.85)):
            raise UsageError(
                f'{named} has "{close[0]}", which is never called. Did you mean "{hook}"?'
            )
    builds = base is Defender and maker.build is not Defender.build
    if not builds and all(getattr(maker, hook) is getattr(base, hook) for hook in hooks):
        raise UsageError(f"{named} does nothing. Give it a method called {' or '.join(hooks)}.")
