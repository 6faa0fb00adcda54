"""What `fumarole watch` costs on a large cluster, and its memory while jobs come and go. Needs chromium.

The cluster is held in this process's memory in place of an API server, and each time is in seconds of CPU.
"""

import argparse
import gc
import gzip
import resource
import shutil
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import structlog
from playwright.sync_api import sync_playwright

from fumarole.collector import collecting_seldom
from tests.benchmarks import workloads
from tests.benchmarks.report import in_browser
from tests.live.control_plane import eventually
from tests.live.objects import gang, node
from tests.watching.pretend import Pretend, config_map, watching
from tests.watching.test_site import waiting

PATIENCE = 3600


def fetch(url):
    """The body as it is sent. None if the answer is to ask again."""
    try:
        with urlopen(Request(url, headers={"Accept-Encoding": "gzip"})) as response:
            return response.read()
    except HTTPError as error:
        if error.code != 503:
            raise


def timed(probe):
    started = time.process_time()
    while not (answer := probe()):
        time.sleep(1)
    return answer, time.process_time() - started


def megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def large(scale):
    config, objects = workloads.build("busy", scale)
    cluster = Pretend(config_map(config), *objects, now=None)
    before, last_node = megabytes(), [one for one in objects if one["kind"] == "Node"][-1]["metadata"]["name"]
    with watching(cluster, period=1) as url, sync_playwright() as playwright:
        _, first = timed(lambda: fetch(f"{url}readyz"))
        view, viewed = timed(lambda: fetch(f"{url}api/cluster"))
        print(f"the first answers take {first:.1f} s, and the page's data {viewed:.1f} s more")
        print(f"the data is {len(gzip.decompress(view)) / 1e6:.1f} MB, and {len(view) / 1e6:.1f} MB as sent")
        print(f"watch holds {megabytes() - before:,.0f} MiB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        drawn, search, _ = in_browser(browser, url, f"{url}healthz", last_node)
        print(f"the browser loads it in {drawn:.2f} s, and the first search takes {search:.2f} s")


def churn(rounds, jobs):
    """Each round's gangs come, wait, are shown, run and are deleted."""
    cluster, numbers = Pretend(config_map(), node("n1", jobs), now=None), count()
    with (
        tempfile.TemporaryDirectory() as folder,
        watching(cluster, record=(file := Path(folder, "history.jsonl"))) as url,
    ):
        for done in range(1, rounds + 1):
            names = [f"job-{next(numbers)}" for _ in range(jobs)]
            pods = [f"{name}-{index}" for name in names for index in range(4)]
            cluster.create(*(one for name in names for one in gang(name, 4, cpu=0.25)))
            eventually(lambda: waiting(url), PATIENCE)
            fetch(f"{url}api/cluster")
            cluster.bind("n1", *pods)
            eventually(lambda: not waiting(url), PATIENCE)
            cluster.delete("Pod", *pods)
            cluster.delete("PodGroup", *names)
            if done % max(1, rounds // 5) == 0:
                size = file.stat().st_size / (done * jobs)
                print(f"after {done * jobs:,} jobs: {megabytes():.0f} MiB; the recording has {size:,.0f} bytes a job")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["large", "churn"])
    parser.add_argument("--scale", type=float, default=1, help="of the nodes and pods, or of the rounds")
    options = parser.parse_args()
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    with collecting_seldom():
        if options.what == "large":
            large(options.scale)
        else:
            churn(round(50 * options.scale), 100)


if __name__ == "__main__":
    main()
