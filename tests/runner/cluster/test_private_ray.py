import contextlib
import ipaddress
import re
import signal
import socket
from pathlib import Path

import psutil
import pytest

from tests.runner.conftest import is_running, wait_until


def text_and_scores(output):
    pieces = re.split(r"(-?\d+\.\d+(?:e-\d+)?)", Path(f"{output}.run/segments.jsonl").read_text())
    return pieces[::2], list(map(float, pieces[1::2]))


def test_any_number_of_workers_gives_the_same_bytes(cli, job, launch, tiny, tiny_comet):
    command = job("steady", f"comet:{tiny_comet()}=0.1")
    command += ["--model", tiny("t5"), "-n", 2, "--beam-size", 1, "--lm", tiny("gpt2")]
    command += ["--trust", f"comet:{tiny_comet('ReferencelessRegression')}"]
    assert cli(*command, "-o", "here").status == 0
    for workers in (1, 3):
        running = launch(*command, "--ray", "local", "--workers", workers, "-o", f"ray{workers}")
        assert running.finish() == 0, running.err
        assert "placement on" in running.err
        assert Path(f"ray{workers}").read_bytes() == Path("here").read_bytes()
        # On AMD processors, the last bit of a very small matrix product depends on the threads.
        (text, scores), (expected, wanted) = map(text_and_scores, (f"ray{workers}", "here"))
        assert (text, scores) == (expected, pytest.approx(wanted, abs=1e-6))


def is_loopback(address):
    parsed = ipaddress.ip_address(address.ip)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


@pytest.mark.parametrize("stop", [None, signal.SIGTERM, signal.SIGKILL])
def test_it_stays_on_loopback_and_leaves_no_process(cli, job, launch, watched, stop):
    Path("hold").touch()
    running = launch(*job(), "--ray", "local", "--in-flight", 1, "-o", "out")
    running.wait_for_records("out.run", 3)
    family = running.process.children(recursive=True)
    [server] = [process for process in family if process.name() == "gcs_server"]
    environment = server.environ()
    assert environment["RAY_AUTH_MODE"] == "token"
    addresses = []
    for process in [running.process, *family]:
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses += [
                end for c in process.net_connections() for end in (c.laddr, c.raddr) if end
            ]
    assert len(addresses) > 10
    assert all(map(is_loopback, addresses))
    if stop:
        running.process.send_signal(stop)
        assert running.finish() == (143 if stop == signal.SIGTERM else -9)
    Path("hold").unlink()
    assert stop or running.finish() == 0
    wait_until(lambda: not any(map(is_running, family)), 60)
    assert set(Path(watched["WATCHDOG_LOG"]).read_text().split()) <= {
        "127.0.0.1",
        "::1",
        "localhost",
    }
    assert not Path(environment["RAY_TMPDIR"]).exists()
    assert cli(*job(), "-o", "out").status == 0
    assert Path("out").read_text("utf-8") == cli(*job()).out


def test_an_address_where_nothing_listens_fails_at_once(cli, job):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no Ray cluster answers" in cli(*job(), "--ray", address).refusal(status=1)
    assert "write local, off" in cli(*job(), "--ray", "locl").refusal()
    assert "no stage is called 'x'" in cli(*job(), "--replicas", "x=2").refusal()
