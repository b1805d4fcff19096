"""Hosts a Ray cluster on loopback: a head with no GPU, and nodes added and killed on request.

It prints what a driver needs to join, then answers one line of standard input at a time.
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from ga_mt.runner.cluster.session import confined

STORE = {"object_store_memory": 80 * 2**20}
QUICK_TO_NOTICE_DEATH = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
}


class UsageSink(BaseHTTPRequestHandler):
    """A cluster sends one report even with usage statistics off."""

    def do_POST(self):
        self.send_response(200)
        self.end_headers()


def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    sink = HTTPServer(("127.0.0.1", 0), UsageSink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    with confined() as start_environment:
        report_url = f"http://127.0.0.1:{sink.server_port}"
        os.environ.update(start_environment, RAY_USAGE_STATS_REPORT_URL=report_url)
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 1, "include_dashboard": False, "_system_config": QUICK_TO_NOTICE_DEATH}
        cluster = Cluster(initialize_head=True, head_node_args=head | STORE)
        try:
            access = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
            print(json.dumps([cluster.address, access]), file=answers, flush=True)
            nodes = []
            for line in sys.stdin:
                if line.strip() == "add":
                    nodes.append(cluster.add_node(num_cpus=1, num_gpus=4, **STORE))
                else:
                    cluster.remove_node(nodes.pop(0), allow_graceful=False)
                print("done", file=answers, flush=True)
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    main()
