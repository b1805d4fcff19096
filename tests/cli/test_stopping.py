import signal
import time

import pytest

from ga_mt.cli.main import Stopping


def test_a_signal_that_lands_in_a_destructor_still_stops_the_command():
    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    stopping = Stopping()
    with pytest.raises(KeyboardInterrupt), stopping.installed():
        Unlucky()
        time.sleep(10)
    assert stopping.number == signal.SIGTERM
