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


def check_class(plugin: Any, section: str, name: str) -> None:
    """`section` is the config's list that names the plug-in, and `name` starts each message."""
    base = BASES[section]
    if base not in getattr(plugin, "__mro__", ()):
        package = ".".join(base.__module__.split(".")[:2])
        other = ", or a function from texts to scores" if base is Defender else ""
        raise UsageError(
            f"{name} must be a subclass of {package}.{base.__name__}{other}.", "plugin-base-class"
        )
    _check_settings(plugin, base, name)
    _check_hooks(plugin, base, name)


def _check_settings(plugin: Any, base: Any, name: str) -> None:
    hints = inspect.get_annotations(plugin).values()
    has_settings = any("ClassVar" not in str(hint) for hint in hints)
    if has_settings and "__dataclass_fields__" not in vars(plugin):
        raise UsageError(
            f"{name} has settings. Put @dataclass(frozen=True) above the class.",
            "plugin-not-a-dataclass",
        )
    for field in fields(plugin):
        owner = next((cls for cls in plugin.__mro__ if field.name in vars(cls)), None)
        if owner and field.name not in inspect.get_annotations(owner):
            raise UsageError(
                f"{name} sets {field.name}, which has no effect there. Write `{field.name}: "
                "TYPE = VALUE` under @dataclass(frozen=True), or set it in the config.",
                "plugin-unannotated-setting",
            )
        # A setting would hide a method or a property of the same name.
        member = inspect.getattr_static(base, field.name, None)
        hides_member = field.name != "rate" and (callable(member) or isinstance(member, property))
        if hides_member or field.name in RESERVED:
            raise UsageError(
                f'{name} has a setting "{field.name}", which is a reserved name. Rename it.',
                "plugin-reserved-setting",
            )


def _check_hooks(plugin: Any, base: Any, name: str) -> None:
    hooks = ("train_step", "predict") if base is Defender else ("candidates",)
    defined = [member for member in vars(plugin) if not member.startswith("_")]
    for hook in hooks:
        if hook not in defined and (close := get_close_matches(hook, defined, 1, 0.85)):
            raise UsageError(
                f'{name} has "{close[0]}", which is never called. Did you mean "{hook}"?',
                "plugin-misspelt-hook",
            )
    builds = base is Defender and plugin.build is not Defender.build
    if not builds and all(getattr(plugin, hook) is getattr(base, hook) for hook in hooks):
        raise UsageError(
            f"{name} does nothing. Give it a method called {' or '.join(hooks)}.",
            "plugin-without-hooks",
        )
