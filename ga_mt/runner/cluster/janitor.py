"""Clear up after a private Ray once its driver has gone, even by `kill -9`.

Some of Ray's helper processes outlive a killed driver. This runs as a process of its own, with the
private folder as its argument, and acts when the driver's end of its standard input closes.
"""

import contextlib
import shutil
import sys

import psutil

MARK = "GA_MT_PRIVATE_RAY"
"""Only the processes of one private Ray have this variable set to its folder."""


def main() -> None:
    folder = sys.argv[1]
    sys.stdin.read()
    marked = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(MARK) == folder:
                marked += [process, *process.children(recursive=True)]
    for process in marked:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(marked, timeout=2)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
