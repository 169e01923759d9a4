# FORWARD
# ruff: noqa
import typing
import textsiege.reports.predictions as _p


def chance_flags(table: typing.Any, task: typing.Any) -> typing.Any:
    return (
        task.metrics.model_flags(_p.answers_in(table), _p.clean_figures(table, task))
        if len(table)
        else set()
    )
