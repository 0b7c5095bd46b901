import os
import sys

import pytest

from bench.process import ContestantError, Process


def started(script):
    preamble = "from bench.process import open_answers; answer = open_answers()\n"
    return Process("it", [sys.executable, "-c", preamble + script], os.environ)


def test_stray_output_is_not_taken_for_an_answer():
    with started("print('chatter', flush=True); answer(echo=input())") as process:
        assert process.ask("hello") == {"echo": "hello"}


def test_a_process_that_has_stopped_is_an_error():
    with started("raise SystemExit(3)") as process:
        for _ in range(2):
            with pytest.raises(ContestantError, match="stopped with status 3"):
                process.ask("hello")


def test_a_thread_that_spins_for_ever_ends_its_process():
    script = """
import threading
def spin():
    answer()
    while True: pass
threading.Thread(target=spin, daemon=True).start()
input()
"""
    with started(script) as process:
        process.next_answer()
        with pytest.raises(ContestantError, match="keeps spinning"):
            process.wait_until_idle(patience_s=0.2)
        assert not process.alive
