"""`fumarole extender` as a process of its own."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import yaml

AVOID_SPOT = Path(__file__).parents[2] / "docs/examples/avoid-spot/avoid_spot.py"


class Extender:
    def __init__(self, process):
        self.process, printed = process, []
        for line in process.stdout:
            printed.append(line)
            if "onSessionCloseVerb" in line:
                break
        assert printed, process.stderr.read()
        (self.entry,) = yaml.safe_load("".join(printed))
        self.url = urlsplit(self.entry["arguments"]["extender.urlPrefix"])

    def send(self, method, path, body=None, content_type="application/json"):
        with closing(http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=60)) as connection:
            connection.request(method, path, body, {"Content-Type": content_type})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def call(self, verb, request):
        status, text = self.send("POST", f"/{verb}", request if isinstance(request, str) else json.dumps(request))
        assert status == 200
        return json.loads(text)

    def stop(self):
        """Returns what it wrote to stderr."""
        self.process.terminate()
        return self.process.communicate(timeout=60)[1]


@contextmanager
def running_extender(*arguments):
    command = [sys.executable, "-m", "fumarole", "extender", "--listen", "127.0.0.1:0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Extender(process)
        finally:
            process.kill()
