# FORWARD
# ruff: noqa
# mypy: ignore-errors
def Mention(target):
    return target.task.attacks.constraint(target, "mention")
