# FORWARD
# ruff: noqa
# mypy: ignore-errors
def places_in(text, attack, resources, constraint):
    return attack, constraint.target, resources
def set_size(given, radius):
    return given[0].set_size(*given[1:])
