"""The reports of `schedule` and `compare`, in a real browser."""

import pickle
from pathlib import Path

import pytest
from playwright.sync_api import expect

import fumarole
from fumarole import hookimpl
from fumarole.report.html import answers
from fumarole.testing import Cluster
from fumarole.testing.manifests import VOLCANO
from tests.lint.helpers import config, entry

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = """"'><b id=planted>&amp;%#</b></script><!--<script>"""
GPU_CLUSTER = Path(__file__).parents[2] / "docs/examples/gpu-cluster/cluster.json.gz"


@pytest.fixture(autouse=True)
def few_replays(monkeypatch):
    monkeypatch.setattr(answers, "_MOST_RUNS", 16)


def find(page, query):
    page.fill("#search", query)
    page.keyboard.press("Enter")
    expect(page.locator("#panel-title")).to_be_focused()
    return page.locator("#panel")


def too_wide(page):
    """How many parts would have to be scrolled sideways, or run into the next."""
    parts = page.locator("html, #panel, .listing, .sides th")
    return parts.evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length")


def rows(within):
    return [" ".join(row.split()) for row in within.locator("tbody tr").all_inner_texts()]


def test_a_waiting_jobs_row_has_its_reason_without_its_name(visit):
    cluster = Cluster()
    cluster.node("n", cpu=4)
    cluster.job("old", cpu=2, on="n")
    cluster.job("half done", cpu=2, pods=2, min_available=1)
    cluster.job("not begun", cpu=1)
    page = visit(fumarole.schedule(cluster.manifests, config(["predicates"], actions="allocate")))

    assert page.locator("#waiting .clamped").all_inner_texts() == [
        "capacity runs 1 of its 2 pods, and the rest wait because the only node that suits it has 0 cpu free, "
        "and it needs 2.",
        "capacity the only node that suits it has 0 cpu free, and it needs 1.",
    ]


def test_a_nodes_pods_and_a_waiting_jobs_holders_and_remedies_are_found_by_keyboard(visit):
    cluster = Cluster()
    cluster.nodes(2, "gpu", gpu=8, labels={"cloud.google.com/gke-nodepool": "h100"})
    cluster.job("notebook", gpu=1, on=["gpu-1", "gpu-2"])
    cluster.job("train", namespace="llm", gpu=8)
    page = visit(fumarole.schedule(cluster.manifests, config(["predicates"])))
    panel = page.locator("#panel")

    for key in ["/", *"gpu-", "ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#panel-title")).to_have_text("gpu-2")
    assert page.url.endswith("#node/gpu-2")
    assert {"nvidia.com/gpu 7 1 of 8", "default/notebook-1 default/notebook 1 gpu"} < set(rows(panel))
    assert page.inner_text(".pool h3") == "h100 2 nodes · 14 of 16 gpu free"
    assert page.inner_text("#waiting .clamped").startswith("fragmentation the 2 nodes that suit it")

    page.keyboard.press("Escape")
    while page.evaluate("document.activeElement.textContent") != "llm/train":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(panel.locator(".tag").nth(1)).to_have_text("fragmentation")
    assert "default/notebook 2 gpu" in rows(panel)
    expect(panel.locator(".remedies li").first).to_contain_text("Runs 1 pod")
    page.keyboard.press("Escape")
    expect(page.locator("#waiting a").first).to_be_focused()


def test_every_part_fits_a_phone_and_follows_the_dark(visit):
    page = visit(fumarole.schedule(GPU_CLUSTER))
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})

    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    assert too_wide(page) == 0
    for name in ("llm/pretrain-8b", "h100-060", "pool/l4", "queue/speech", "pod/llm/rlhf"):
        expect(find(page, name).locator("h2")).to_contain_text(name.rpartition("/")[2])
        assert too_wide(page) == 0
        expect(page.locator("#waiting")).to_be_hidden()
        page.get_by_label("Close").click()
    expect(page.locator("#waiting")).to_be_visible()


@pytest.mark.parametrize("command", ["schedule", "compare"])
def test_markup_in_a_name_label_or_reason_stays_text(visit, command):
    class Quoting:
        @hookimpl
        def predicate_fn(self, task):
            return task.labels.get("excuse")

    cluster = Cluster()
    cluster.node(f"node{MARKUP}\ud800", resources={f"example.com/{MARKUP}": 1}, labels={"pool": f"pool{MARKUP}"})
    cluster.queue(f"queue{MARKUP}")
    cluster.job(f"job{MARKUP}", cpu=1, queue=f"queue{MARKUP}")
    cluster.job("excused", cpu=1, labels={"excuse": f"label{MARKUP}\x1b[2J\u202e"})
    tiers, plugins = config(["quoting"], **{f"key{MARKUP}": 1}), {"quoting": Quoting}
    if command == "schedule":
        result = fumarole.schedule(cluster.manifests, tiers, plugins=plugins)
    else:
        configs = {f"first{MARKUP}": config(["gang"], actions="enqueue"), f"second{MARKUP}": tiers}
        result = fumarole.compare(cluster.manifests, configs, plugins=plugins)
    page = visit(result, caption=f"caption{MARKUP}")
    shown = page.inner_text("body")

    assert all(f"{prefix}{MARKUP}" in shown for prefix in ("job", "queue", "pool", "example.com/", "caption"))
    assert f"label{MARKUP}\\u001b[2J\\u202e" in shown
    page.locator(".map a").click()
    expect(page.locator("#panel-title")).to_have_text(f"node{MARKUP}\\ud800")
    expect(page.locator("#panel")).to_contain_text(f"default/job{MARKUP}-0")
    assert page.locator("#planted").count() == 0


def test_nodes_out_of_service_are_marked_and_have_nothing_free(visit):
    cluster = Cluster()
    cluster.node("well", gpu=8)
    cluster.node("closed", gpu=8, spec={"unschedulable": True})
    cluster.node("lost", gpu=8, taints=["node.kubernetes.io/unreachable:NoSchedule"])
    page = visit(fumarole.schedule(cluster.manifests), "#node/closed")

    assert page.inner_text(".pool h3").endswith("3 nodes · 1 cordoned · 1 NotReady · 8 of 24 gpu free")
    titles = [square.get_attribute("title") for square in page.locator(".map .out").all()]
    assert titles == ["closed: cordoned", "lost: NotReady"]
    assert page.inner_text("#panel .tag") == "cordoned"


def test_a_backlog_is_drawn_in_part_and_says_which_explanations_are_left_out(visit):
    cluster = Cluster()
    cluster.node("n", cpu=1)
    cluster.job("first", cpu=1, on="n")
    for number in range(300):
        cluster.job(f"job-{number}", cpu=1)
    cluster.job("giant", cpu=99)
    page = visit(fumarole.schedule(cluster.manifests, config(["predicates"])))
    waiting = page.locator("#waiting")

    assert (page.title(), len(rows(waiting))) == ("0 pods bound, 301 waiting · Fumarole", 10)
    page.get_by_text("Show 100 more of 291").click()
    waiting.get_by_role("button", name="Job", exact=True).click()
    assert [row.split()[0] for row in rows(waiting)[::109]] == ["default/giant", "default/job-108"]
    page.get_by_role("button", name="constraint 1").click()
    assert [row.split()[0] for row in rows(waiting)] == ["default/giant"]
    assert find(page, "job-299").locator(".aside").inner_text() == (
        "Its holders and remedies are not in this report. default/job-0 waits for a like reason, and has them. "
        "fumarole explain job/default/job-299 works them out."
    )


def test_a_job_that_gets_no_pods_until_it_is_admitted_waits_too(visit):
    cluster = Cluster()
    cluster.node("n", cpu=8)
    cluster.queue("small", capability={"cpu": 1})
    spec = {"minMember": 1, "queue": "small", "minResources": {"cpu": 2}}
    cluster.add({"apiVersion": VOLCANO, "kind": "PodGroup", "metadata": {"name": "ray"}, "spec": spec})
    page = visit(fumarole.schedule(cluster.manifests), "#job/default/ray")

    assert rows(page.locator("#waiting"))[0].startswith("default/ray small 0 quota")
    assert "capability" in page.inner_text(".remedies")


def test_queues_are_a_tree_in_which_a_parent_holds_what_its_children_do(visit):
    cluster = Cluster()
    cluster.node("n", cpu=8)
    cluster.queue("org", deserved={"cpu": 6})
    for name, cpu in {"a": 1, "b": 2}.items():
        cluster.queue(name, parent="org", deserved={"cpu": 3})
        cluster.job(name, cpu=cpu, queue=name)
    page = visit(fumarole.schedule(cluster.manifests, config([entry("capacity", enableHierarchy=True)])))

    shares = [row.split()[:4] for row in rows(page.locator("#queues"))]
    assert shares[1:] == [["org", "3", "of", "6"], ["a", "1", "of", "3"], ["b", "2", "of", "3"]]
    assert "Children\na, b" in find(page, "org").inner_text()


def test_a_deployment_and_a_bare_pod_go_by_their_own_names(visit):
    spec = {"schedulerName": "volcano", "containers": [{"name": "c", "resources": {"requests": {"cpu": 9}}}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare", "uid": "82b67bd6"}, "spec": spec}
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "uid": "5ec8"}}
    result = fumarole.schedule([pod, web | {"spec": {"template": {"spec": spec}}}], nodes="1:cpu=1")
    page = visit(result, "#job/default/podgroup-82b67bd6")

    assert sorted(row.split()[0] for row in rows(page.locator("#waiting"))) == ["default/bare", "default/web"]
    assert "podgroup-" not in page.inner_text("main")
    assert page.inner_text("#panel-title") == "default/bare"


def test_a_comparison_names_the_pods_that_move_and_shows_each_side(visit):
    cluster = Cluster()
    cluster.nodes(2, cpu=8)
    cluster.job("old", cpu=2, on="node-1")
    cluster.job("new", cpu=1)
    configs = {"spread": config(["nodeorder"]), "pack": config(["binpack"])}
    page = visit(fumarole.compare(cluster.manifests, configs))

    assert page.inner_text(".verdict") == "Under pack, 1 pod moves"
    assert rows(page.locator("#pods")) == ["default/new-0 runs on node-2 runs on node-1"]
    assert "spread\nruns on node-2\npack\nruns on node-1" in find(page, "new-0").inner_text()
    panel = find(page, "node-2")
    assert "default/new-0" not in panel.inner_text()
    panel.get_by_role("button", name="spread").click()
    assert "default/new-0" in panel.inner_text()


def test_a_comparison_of_quotas_shows_the_field_that_differs(visit, tmp_path):
    queue = "team" * 15
    for name, cpu in {"old": 2, "new": 1}.items():
        (tmp_path / name).write_text(f"kind: Queue\nmetadata: {{name: {queue}}}\nspec: {{capability: {{cpu: {cpu}}}}}")
    page = visit(fumarole.compare((), {name: tmp_path / name for name in ("old", "new")}, nodes="1:cpu=4"))
    assert rows(page.locator("#objects")) == [f"Queue {queue}: capability.cpu 2 1"]
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert too_wide(page) == 0


def test_evictions_and_findings_are_listed_and_the_configuration_keeps_its_secrets(visit):
    cluster = Cluster()
    cluster.node("n", cpu=1)
    cluster.job("low", cpu=1, on="n")
    cluster.job("high", cpu=1, priority=10)
    secrets = {"apiToken": "hunter2", "url": "https://me:hunter2@example.com"}
    page = visit(
        fumarole.schedule(cluster.manifests, config([entry("priority", secrets)], actions="allocate, preempt"))
    )

    assert rows(page.locator("#evictions")) == ["default/low-0 n preempt default/high-0"]
    assert "Evicted\nfrom n by preempt for default/high-0" in find(page, "low-0").inner_text()
    assert "unknown-argument" in page.inner_text("#findings")
    assert "Tier 1\npriority (apiToken: ***, url: https://***@example.com)" in page.inner_text("#run")
    assert "hunter2" not in page.content()


def test_a_result_from_another_process_has_a_page_of_its_decisions(visit):
    cluster = Cluster()
    cluster.job("a", cpu=1)
    result = fumarole.schedule(cluster.manifests)
    copy = pickle.loads(pickle.dumps(result))
    page = visit(copy, "#pod/default/a-0")

    assert copy == result
    assert "There are no nodes" in page.inner_text("#nodes")
    assert "waiting" in page.inner_text("#panel")


def test_a_result_that_has_no_such_report_is_refused_by_name(tmp_path):
    with pytest.raises(TypeError, match="what schedule or compare gave, and no Simulation"):
        fumarole.write_report(fumarole.simulate(generate="jobs=1", nodes="1:cpu=8"), tmp_path / "report.html")
