# FORWARD
# ruff: noqa
# mypy: ignore-errors
def why_unfit(part, task):
    return task.models.why_unfit(part, True)
def why_incomplete(method, task):
    return task.models.why_incomplete(method)
