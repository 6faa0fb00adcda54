import pytest
from rich.console import Console

import fumarole
from fumarole.report import simulation_rows
from fumarole.report.terminal import simulation as simulation_tables
from fumarole.simulation.ranking import METRICS
from fumarole.testing import Cluster
from tests.simulation.playing import PREEMPTING, job, play, tiers, with_resident


@pytest.mark.parametrize(("width", "last"), [(120, "Fairness"), (60, "no room for Utilization, Fairness")])
def test_a_narrow_screen_loses_the_last_columns_and_not_the_names(monkeypatch, width, last):
    screen = Console(width=width, record=True)
    monkeypatch.setattr(simulation_tables, "console", lambda: screen)
    trace = [job("a", 0, 1000, user="team-a"), job("b", 0, 1, user="team-a")]
    sweep = fumarole.sweep((), "preset:default", trace=trace, nodes="1:cpu=1")
    screen.print(*simulation_tables.sweep_tables(sweep))
    printed = screen.export_text()
    assert last in printed
    assert ["1", "preset:default", "8m20s", "15m50s"] in [line.split()[:4] for line in printed.splitlines()]


def lines_of(tables):
    screen = Console(width=120, record=True)
    screen.print(*tables)
    return [" ".join(line.split()) for line in screen.export_text().splitlines()]


def test_a_wait_for_a_quota_is_not_put_down_to_nodes_and_jobs_that_never_started_stand_apart():
    cluster = Cluster()
    cluster.queue("team", capability={"cpu": 1})
    jobs = job("a", 0, 60, queue="team"), job("b", 0, 60, queue="team"), job("wide", 0, 1, cpu=2)
    result = play(*jobs, config=tiers("gang", "proportion"), manifests=cluster.manifests, nodes="9:cpu=1")
    lines = lines_of(simulation_tables.simulation_tables(result))
    assert "quota a higher limit 1m 100.0% -" in lines
    assert any(line.startswith("A wait counts as quota only if") for line in lines)
    assert "constraint nodes that suit the job - - 2m" in lines
    assert any(line.startswith("team 2") and "100% quota" in line for line in lines)


@pytest.mark.parametrize("evicts", [True, False])
def test_lost_work_and_displaced_pods_are_shown_only_where_there_are_any(evicts):
    jobs = job("long", 0, 7200), job("urgent", 3600, 40, pods=2, min_available=1, priority=9)
    result = play(
        *jobs, job("also", 3600, 40, priority=9), config=PREEMPTING if evicts else None, manifests=with_resident()
    )
    printed = "\n".join(lines_of(simulation_tables.simulation_tables(result)))
    for shown in ("Lost work 1.0 cpu hours", "Useful work", "Delay", "Whole wait", "default preempt not created again"):
        assert (shown in printed) == evicts, shown


@pytest.mark.parametrize(
    ("pairs", "verdict", "note"),
    [
        (50, "real", "#2 is 10s behind #1, and noise explains up to 0s (95%, paired over 10 slices of the jobs)."),
        (
            5,
            "?",
            "Cannot tell whether a gap marked ? is noise: that takes several seeds, or a mean over at least 100 jobs.",
        ),
    ],
)
def test_a_ranking_says_whether_a_gap_is_noise_or_that_it_cannot_tell(pairs, verdict, note):
    trace = [job(f"{size}-{n}", 100 * n, size, priority=-size) for n in range(pairs) for size in (30, 10)]
    sweep = fumarole.sweep((), [tiers(), tiers("priority")], trace=trace, nodes="1:cpu=1", period=0, workers=1)
    lines = lines_of(simulation_tables.sweep_tables(sweep))
    assert any(line.startswith(f"2 config-1 15s {verdict} ") for line in lines)
    assert note in lines


@pytest.mark.parametrize("figure", METRICS)
def test_a_ranking_by_any_figure_can_be_shown(figure):
    trace = job("long", 0, 100), job("urgent", 20, 40, priority=9)
    sweep = fumarole.sweep((), [PREEMPTING, tiers()], trace=trace, nodes="1:cpu=1", rank_by=figure, workers=1)
    lines = lines_of(simulation_tables.sweep_tables(sweep))
    assert lines[0] == f"2 runs, ranked by {figure}"
    assert any(line.startswith(f"1 {sweep.ranking[0].name}") for line in lines)


@pytest.mark.parametrize("users", [8, 9])
def test_a_sweep_says_when_it_shows_only_some_users(users):
    trace = [job(f"j{n}", 0, 10, user=f"u{n}") for n in range(users)]
    lines = lines_of(simulation_tables.sweep_tables(fumarole.sweep(trace=trace, nodes="1:cpu=1")))
    assert (f"These 8 of the {users} users waited most in all." in lines) == (users > 8)


def test_unfinished_jobs_share_a_row_by_the_kind_of_their_refusal_and_not_by_its_words():
    trace = [job("a", 0, 1, node_selector="pool=red"), job("b", 0, 1, node_selector="pool=blue"), job("c", 0, 1, cpu=9)]
    result = fumarole.simulate((), tiers("predicates"), trace=trace, nodes="1:cpu=1")

    rows = simulation_rows.unfinished(result).rows

    assert [row[0] for row in rows] == ["default/a and 1 like it", "default/c"]
