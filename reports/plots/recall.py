# FORWARD
# ruff: noqa
import typing
import textsiege.reports.plots.curves as _c
import textsiege.reports.results as _r


def recall_figure(run: typing.Any, table: typing.Any) -> typing.Any:
    return _c.roc_figure(_r.Results(run))
