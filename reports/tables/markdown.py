# FORWARD
# ruff: noqa
import typing
import textsiege.reports.formats as _f


def markdown_table(grid: typing.Any) -> str:
    return _f.markdown_table(
        [each if isinstance(each, str) else each[1] for each in grid.header], grid.rows
    )
