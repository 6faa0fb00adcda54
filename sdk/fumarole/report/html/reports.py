"""The pages of `schedule` and `compare`."""

import os

from fumarole.comparison.result import Comparison
from fumarole.offline.result import Result
from fumarole.report import compare_rows
from fumarole.report.html.page import write_page
from fumarole.report.html.views import View


def write_report(result: Result | Comparison, path: str | os.PathLike[str], *, caption: str = "") -> None:
    """Write the page of `--report`, with `caption` under its headline. Raises InputError if that cannot be done."""
    if isinstance(result, Result):
        write_page(path, "schedule.html", view=View("", result), result=result, caption=caption)
        return
    write_page(
        path,
        "compare.html",
        comparison=result,
        caption=caption,
        views=[View(name, one) for name, one in result.results.items()],
        changes=[(totals.config, compare_rows.changes(totals)) for totals in result.configs[1:]],
        totals=list(compare_rows.total_rows(result)),
        jobs=compare_rows.job_rows(result),
    )
