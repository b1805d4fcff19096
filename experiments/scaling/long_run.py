"""Memory, and the wait for the first result, on a large corpus.

The sources of WMT22 en-de that have at most 60 characters are repeated, each time under another
number. Each has 25 candidates, which are its 9 systems' translations in turn. They come from one
file, from 25 files, or from a mock server on loopback. The command is `ga-mt translate --preset
consensus --generations 0`. A run of 20,000 segments from one file goes to its end; the others are
stopped after 30 s of CPU time, so their peak is the peak so far. Times are CPU seconds since
the process started, since the machine had other work.
"""

import json
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from experiments.corpora import Corpus
from experiments.reporting import table, write_results

CANDIDATES = 25
Pools = Sequence[tuple[str, tuple[str, ...]]]


def candidate(pools: Pools, at: int, system: int) -> str:
    texts = pools[at % len(pools)][1]
    return f"({at}) {texts[system % len(texts)]}"


def mock_server(pools: Pools) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            at = int(body["messages"][-1]["content"].partition(")")[0].removeprefix("("))
            texts = (candidate(pools, at, system) for system in range(body.get("n", 1)))
            answer = json.dumps({"choices": [{"message": {"content": text}} for text in texts]})
            with suppress(ConnectionError):  # The run may have been stopped.
                self.send_response(200)
                self.end_headers()
                self.wfile.write(answer.encode())

        def log_message(self, *arguments: object, **named: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def write_candidates(work: Path, pools: Pools, count: int, files: int) -> list[Path]:
    paths = [work / f"system{number}.de" for number in range(files)]
    for number, path in enumerate(paths):
        systems = range(number, CANDIDATES, files)
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{candidate(pools, at, s)}\n" for at in range(count) for s in systems)
    return paths


def watch(work: Path, flags: Sequence[object], limit: float) -> tuple[float, int, int, int]:
    """Return the CPU time to the first record and in all, the segments done, and the peak MB."""
    records = work / "out.de.run" / "segments.jsonl"
    records.unlink(missing_ok=True)
    command = [sys.executable, "-m", "ga_mt", "translate", "-s", work / "source.en", "-l", "en-de"]
    command += ["--preset", "consensus", "--generations", "0", "-o", work / "out.de", "--overwrite"]
    process, first, spent, peak = psutil.Popen(list(map(str, [*command, *flags]))), 0.0, 0.0, 0
    while process.poll() is None and spent < limit:
        with suppress(psutil.NoSuchProcess):
            spent, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        first = first or spent * (records.exists() and records.stat().st_size > 0)
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"ga-mt failed with status {process.returncode}")
    if process.returncode is None:
        process.kill()
        process.wait()
    with records.open("rb") as file:
        return first, round(spent), sum(1 for _ in file), round(peak / 1e6)


def measure(arguments: Namespace) -> None:
    corpus, rows = Corpus.open(arguments.data, "wmt22-en-de"), []
    pools = [p for p in zip(corpus.sources, corpus.candidates, strict=True) if len(p[0]) <= 60]
    server = mock_server(pools)
    served = ["--server", f"http://127.0.0.1:{server.server_port}/v1", "--model", "mock"]
    served += ["--prompt", "{source}"]
    for name, files in (("one file", 1), ("25 files", CANDIDATES), ("server", 0)):
        for count in (200_000,) if files > 1 else (20_000, 200_000):
            (work := arguments.work / "long-run" / f"{files}-{count}").mkdir(
                parents=True, exist_ok=True
            )
            sources = (f"({at}) {pools[at % len(pools)][0]}\n" for at in range(count))
            (work / "source.en").write_text("".join(sources), "utf-8")
            (work / "out.de.run" / "replies.jsonl").unlink(missing_ok=True)
            paths = write_candidates(work, pools, count, files)
            flags = [*(["--candidates", *paths] if paths else served), "-n", CANDIDATES]
            size = round(sum(path.stat().st_size for path in paths) / 1e6)
            limit = float("inf") if (files, count) == (1, 20_000) else 30
            rows.append((name, count, size or "", *watch(work, flags, limit)))
    server.shutdown()
    columns = [
        "candidates",
        "segments",
        "their MB",
        "first result, s",
        "ran for, s",
        "done",
        "peak MB",
    ]
    write_results(__file__, __doc__, table(columns, rows, 1))
