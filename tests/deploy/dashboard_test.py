"""The dashboard's queries, as a real Prometheus answers them about real workers."""

import json
import math
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from . import hosts
from .commands import (
    DEPLOY,
    GREETING,
    error_of,
    make_secrets,
    output_of,
    token_client,
    wait_until,
)

PROMETHEUS = "127.0.0.1:9090"
METRICS_PORT = 9464


def answer_to(query):
    """The finite values, with their labels. Variables get what Grafana would give them."""
    query = query.replace("$instance", ".*").replace("$__rate_interval", "1m")
    url = f"http://{PROMETHEUS}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=30) as reply:
        series = json.load(reply)["data"]["result"]
    values = [(each["metric"], float(each["value"][1])) for each in series]
    return [(labels, value) for labels, value in values if math.isfinite(value)]


def is_scraping(count):
    try:
        return answer_to("sum(up)") == [({}, count)]
    except urllib.error.URLError:
        return False


class DashboardTest(hosts.TestCase):
    def start_worker(self, name, secrets, **variables):
        variables |= {
            "EAGERD_LISTEN": "0.0.0.0:2222",
            "EAGERD_METRICS_LISTEN": f"0.0.0.0:{METRICS_PORT}",
            "EAGERD_TLS_CERT": "/secrets/tls.crt",
            "EAGERD_TLS_KEY": "/secrets/tls.key",
            "EAGERD_TOKEN_FILE": "/secrets/tokens",
        }
        host = self.start(name, ["eagerd", "serve"], variables, {"/secrets": secrets / "worker"})
        host.wait_for(["eagerd", "health"])
        return host

    def start_prometheus(self, workers):
        targets = [f"{worker.name}:{METRICS_PORT}" for worker in workers]
        job = {"job_name": "eagerd", "static_configs": [{"targets": targets}]}
        config = self.folder / "prometheus.yml"
        config.write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
        )
        log = self.folder / "prometheus.log"
        options = [f"--config.file={config}", f"--web.listen-address={PROMETHEUS}"]
        with log.open("w") as stderr:
            server = subprocess.Popen(["prometheus", *options], cwd=self.folder, stderr=stderr)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        wait_until(lambda: is_scraping(len(workers)), log.read_text)

    def test_every_query_has_an_answer(self):
        secrets = make_secrets(self.folder, "roomy", "full")
        client = token_client(secrets)
        roomy = self.start_worker("roomy", secrets)
        full = self.start_worker("full", secrets, EAGERD_MAX_DEFINITION_BYTES="1")
        self.start_prometheus([roomy, full])
        dashboard = json.loads((DEPLOY / "grafana/eagerd.json").read_text())
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]

        def unanswered():
            return [query for query in queries if not answer_to(query)]

        def work_and_look():
            self.assertEqual(output_of("hello", EAGERD_TARGET="roomy:2222", **client), GREETING)
            refusal = error_of("hello", EAGERD_TARGET="full:2222", **client)
            self.assertIn("--max-definition-bytes", refusal)
            error_of("hello", EAGERD_TARGET="roomy:2222", **client | {"EAGERD_TOKEN": "wrong"})
            return not unanswered()

        self.assertTrue(unanswered(), "an idle worker has no ops to show")
        wait_until(work_and_look, lambda: "\n".join(unanswered()))
        self.assertEqual(answer_to(queries[0])[0][1], 2, "the first panel counts the workers")
