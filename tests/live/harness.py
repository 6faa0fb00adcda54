"""Runs the real command, under the shipped role and through the proxy."""

import json
import re
import time
from collections import Counter
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import yaml

from fumarole.model.units import parse_quantity
from tests.live.control_plane import Refused, eventually, free_port
from tests.live.objects import GANGS
from tests.live.processes import Process

DEPLOY = Path(__file__).parents[2] / "docs/deploy"


def grant_shipped_role(plane):
    """Returns a token of its service account."""
    plane.create(*yaml.safe_load_all((DEPLOY / "rbac.yaml").read_text()))
    wait_for_roles(plane)
    return plane.token_of("fumarole", "fumarole")


def wait_for_roles(plane):
    """Until all changes to roles and their bindings are in force. Each of the four kinds is cached in order."""
    metadata = {"name": f"marker-{time.time_ns()}"}
    account = {"kind": "ServiceAccount", "namespace": "default", **metadata}
    for kind, verb in (("Role", "get"), ("ClusterRole", "list")):
        rules = [{"apiGroups": [""], "resources": ["markers"], "verbs": [verb]}]
        binding = {"metadata": metadata, "roleRef": {"kind": kind, **metadata}, "subjects": [account]}
        plane.create({"kind": kind, "metadata": metadata, "rules": rules}, {"kind": f"{kind}Binding", **binding})
        eventually(partial(plane.may, f"default:{metadata['name']}", verb, "markers", namespace="default"))


class Replica:
    def __init__(self, folder, arguments, command="run", **options):
        self.port = free_port()
        self.log_file = folder / f"{self.port}.log"
        arguments = [command, f"--listen=127.0.0.1:{self.port}", *arguments]
        self.process = Process(arguments, self.log_file, self.log_file, **options)

    def logged(self, event=None):
        """Every line must be JSON."""
        entries = map(json.loads, self.log_file.read_text().split("\n")[:-1])
        return [entry for entry in entries if event in (None, entry["event"])]

    def get(self, path, host=None):
        assert self.process.poll() is None, self.log_file.read_text()
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request("GET", path, headers={"Host": host} if host else {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        except ConnectionRefusedError:
            return None, ""
        finally:
            connection.close()

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (.+)$", self.get("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0

    def cycles(self, count=3, result="completed"):
        """Wait for that many more. It shows that something does not happen: a cycle's requests may outlast it."""
        name = f'fumarole_cycles_total{{result="{result}"}}'
        goal = self.metric(name) + count
        eventually(lambda: self.metric(name) >= goal)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Live:
    def __init__(self, plane, proxy, token, folder):
        self.plane, self.proxy, self.token, self.folder = plane, proxy, token, folder
        self.kubeconfig = plane.write_kubeconfig("scheduler", {"token": token}, proxy.url)
        # Volcano reloads it whenever anything in its folder changes, and logs that it has.
        self.config = folder / "scheduler-conf/tiers.yaml"
        self.config.parent.mkdir(exist_ok=True)
        self.replicas, self.roles = [], []

    def start(self, *flags, config=GANGS, elect=False, kubeconfig=None, **options):
        """The `options` are those of a Process."""
        self.configure(config)
        usual = ["-c", self.config, "--kubeconfig", kubeconfig or self.kubeconfig, "--namespace=fumarole"]
        usual += ["--period=50ms", "--leader-elect" if elect else "--no-leader-elect"]
        self.replicas.append(Replica(self.folder, [*usual, *flags], **options))
        return self.replicas[-1]

    def configure(self, config):
        """In one step, as a kubelet does. On a busy machine, two polls in a row could find the file half written."""
        (draft := self.config.with_suffix(".new")).write_text(config)
        draft.replace(self.config)

    def crash(self):
        """Kills every replica. Once all that they sent has met its fate, the proxy meddles no more."""
        for replica in self.replicas:
            replica.kill()
        eventually(self.proxy.is_deserted)
        self.proxy.meddle = lambda call: None

    def watch(self, *flags, token):
        kubeconfig = self.plane.write_kubeconfig("watch", {"token": token}, self.proxy.url)
        self.replicas.append(Replica(self.folder, ["--kubeconfig", kubeconfig, *flags], "watch"))
        return self.replicas[-1]

    def plugin(self, name, source):
        """The flag that loads it."""
        (self.folder / f"{name}.py").write_text(source)
        return f"--plugin={self.folder / name}.py"

    def grant(self, group, resources, verbs, **rule):
        """Beyond the shipped role, until the test ends."""
        metadata = {"name": f"plugin-{len(self.roles)}"}
        rules = [{"apiGroups": [group], "resources": resources, "verbs": verbs, **rule}]
        account = {"kind": "ServiceAccount", "name": "fumarole", "namespace": "fumarole"}
        role = {"kind": "ClusterRole", **metadata}
        self.plane.create(
            {"kind": "ClusterRole", "metadata": metadata, "rules": rules},
            {"kind": "ClusterRoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]},
        )
        self.roles.append(metadata["name"])
        eventually(lambda: self.may(verbs[0], resources[0], group=group, name=rule.get("resourceNames", [""])[0]))

    def may(self, verb, resource, **where):
        return self.plane.may("fumarole:fumarole", verb, resource, **where)

    def finish(self, pod):
        self.plane.set_status("Pod", pod, {"phase": "Succeeded"})

    def bound(self):
        return {key.partition("/")[2]: node for key, node in self.plane.bindings().items()}

    def wait_bound(self, pods):
        eventually(lambda: set(pods) <= self.bound().keys())
        return self.bound()

    def reason(self, pod, saying=""):
        """Waits until it has one, with these words in it."""

        def told():
            conditions = self.plane.get("Pod", pod)["status"].get("conditions", [])
            return next((one["message"] for one in conditions if one["status"] == "False"), "")

        try:
            return eventually(lambda: saying in (text := told()) and text)
        except TimeoutError:
            raise AssertionError(f"{pod} says {told()!r}") from None

    def conditions(self):
        """By name, the condition of each pod that has been told why it waits."""
        return {
            one["metadata"]["name"]: condition
            for one in self.plane.list("Pod")
            for condition in one["status"].get("conditions", [])
            if condition["status"] == "False"
        }

    def status(self, kind, name):
        """Empty until it exists."""
        try:
            return self.plane.get(kind, name).get("status", {})
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return {}

    def messages(self, kind, name):
        """Those of its conditions, by type."""
        return {one["type"]: one.get("message") for one in self.status(kind, name).get("conditions", ())}

    def leaving(self):
        return {one["metadata"]["name"] for one in self.plane.list("Pod") if "deletionTimestamp" in one["metadata"]}

    def wait_idle(self, replica):
        """Until ten cycles pass in which no write is begun or under way."""

        def is_idle():
            before = self.proxy.writes()
            are_over = all(call.is_over for call in before)
            replica.cycles(10)
            return are_over and len(self.proxy.writes()) == len(before)

        eventually(is_idle)

    def run_out(self, lease, namespace):
        """A dead leader's Lease. One that was short all along could be lost by a living leader on a busy machine."""
        self.plane.patch("Lease", lease, {"spec": {"leaseDurationSeconds": 1}}, namespace)

    def events(self, name):
        about = (event for event in self.plane.list("Event") if event["involvedObject"]["name"] == name)
        return {event["reason"]: event["message"] for event in about}

    def check_invariants(self):
        """They hold at the end of every test."""
        used = Counter()
        for pod in self.plane.list("Pod"):
            if pod["status"]["phase"] != "Succeeded":
                asked = pod["spec"]["containers"][0]["resources"].get("requests", {})
                used[pod["spec"].get("nodeName")] += parse_quantity(asked.get("cpu", 0))
        for node in self.plane.list("Node"):
            assert used[node["metadata"]["name"]] <= parse_quantity(node["status"]["allocatable"]["cpu"]), "overfilled"
        first_binds = {}
        for call in self.proxy.binds():
            if first := first_binds.get(call.body["metadata"]["uid"]):
                assert not first.is_answered, f"{call.pod} is bound twice"
                assert first.body == call.body, f"{call.pod} is bound to two nodes"
            elif call.status == 201:
                first_binds[call.body["metadata"]["uid"]] = call
        for replica in self.replicas:
            assert {tuple(entry)[:3] for entry in replica.logged()} == {("timestamp", "level", "event")}
            assert self.token not in replica.log_file.read_text()
