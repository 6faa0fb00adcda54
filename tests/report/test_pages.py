"""The reports, in a real browser."""

import os
import shutil

import pytest

import fumarole
from fumarole import hookimpl
from fumarole.testing import Cluster
from tests.lint.helpers import config

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = """"'><b id=planted>&amp;</b><script>x</script>"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the report of a result. The page must load nothing else, and the browser must not complain."""
    file, requests, complaints = tmp_path / "report.html", [], []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def visit(result, **options):
        fumarole.write_report(result, file, **options)
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert (set(requests), complaints) == ({file.as_uri()}, [])


def colour(locator):
    return locator.evaluate("element => getComputedStyle(element).backgroundColor")


@pytest.mark.parametrize("nodes", [1, 30], ids=["named nodes", "heat map"])
@pytest.mark.parametrize("command", ["schedule", "compare"])
def test_markup_in_a_name_label_or_reason_stays_text(visit, command, nodes):
    class Quoting:
        @hookimpl
        def predicate_fn(self, task):
            return task.labels.get("excuse")

    cluster = Cluster()
    cluster.nodes(nodes, f"node{MARKUP}", resources={f"example.com/{MARKUP}": 1})
    cluster.queue(f"queue{MARKUP}")
    cluster.job(f"job{MARKUP}", cpu=1, queue=f"queue{MARKUP}")
    cluster.job("excused", cpu=1, labels={"excuse": f"label{MARKUP}\x1b[2J\u202e"})
    tiers, plugins = config(["quoting"], **{f"key{MARKUP}": 1}), {"quoting": Quoting}
    if command == "schedule":
        result = fumarole.schedule(cluster.manifests, tiers, plugins=plugins)
    else:
        configs = {f"first{MARKUP}": tiers, f"second{MARKUP}": config(["gang"], actions="enqueue")}
        result = fumarole.compare(cluster.manifests, configs, plugins=plugins)
    page = visit(result, caption=f"caption{MARKUP}")
    shown = page.inner_text("body")

    assert page.locator("#planted, script").count() == 0
    assert all(f"{prefix}{MARKUP}" in shown for prefix in ("job", "queue", "example.com/", "caption"))
    assert f"label{MARKUP}\\x1b[2J\\u202e" in shown
    assert f"node{MARKUP}" in (shown if nodes == 1 else page.locator(".map i").first.get_attribute("title"))


def test_five_thousand_nodes_make_a_small_page_whose_heat_map_follows_the_resource(visit, tmp_path):
    cluster = Cluster()
    cluster.job("full-of-gpus", cpu=1, gpu=8)
    page = visit(fumarole.schedule(cluster.manifests, nodes="5000:cpu=64,memory=256Gi,nvidia.com/gpu=8"))
    cells, legend = page.locator(".map i"), page.locator(".legend:visible")

    assert cells.count() == 5000
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert "nvidia.com/gpu 8 / 8\ncpu 1 / 64" in cells.first.get_attribute("title")
    assert "4,999 idle" in legend.inner_text()
    assert colour(cells.first) == colour(legend.locator(".level-5")) != colour(cells.last)
    page.get_by_label("cpu", exact=True).check()
    assert "1 up to 25%" in legend.inner_text()
    assert colour(cells.first) == colour(legend.locator(".level-1"))


def test_jobs_that_wait_alike_share_a_row_and_long_tables_unfold(visit):
    cluster = Cluster()
    cluster.node("n", cpu=20)
    for number in range(25):
        cluster.job(f"job-{number}", cpu=1)
    page = visit(fumarole.schedule(cluster.manifests, config(["predicates"])))
    placed = page.locator("#placed tbody tr:visible")

    assert page.title() == "20 pods bound, 5 waiting · Fumarole"
    assert (page.locator("#waiting tbody tr").count(), placed.count()) == (1, 12)
    page.get_by_text("4 more jobs like it").click()
    page.get_by_text("Show 8 more jobs").click()
    assert (page.locator("#waiting dt:visible").count(), placed.count()) == (4, 20)


def test_a_comparison_shows_shares_and_evictions_on_a_phone_and_in_the_dark(visit):
    cluster = Cluster()
    cluster.node("n", cpu=8)
    cluster.queue("other")
    cluster.job("early", pods=8, min_available=1, cpu=1, on="n")
    cluster.job("late", pods=4, min_available=1, cpu=1, queue="other")
    tiers = ["priority", "proportion"]
    configs = {"now": config(tiers), "fair": config(tiers, actions="allocate, reclaim")}
    page = visit(fumarole.compare(cluster.manifests, configs))
    light = colour(page.locator("body"))
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 800})
    bars = page.locator("#queues td:nth-child(3) .bar i").all()

    assert page.inner_text(".verdict") == "Under fair, 4 pods get to run, 4 pods are evicted"
    assert [bar.get_attribute("style") for bar in bars] == [f"width:{share}%" for share in (100.0, 50.0, 0.0, 50.0)]
    assert colour(page.locator("body")) != light
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_a_result_without_nodes_says_so(visit):
    cluster = Cluster()
    cluster.job("a", cpu=1)

    assert "There are no nodes" in visit(fumarole.schedule(cluster.manifests)).inner_text("#nodes")
