"""Programs among threads and forks. Some tests need a process with no other threads in it."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from small_models import check_layer, layer, layer_inputs

import vitrail

WIDTH = 256
WEIGHT = np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32)


def wide_program(threads=3):
    return vitrail.compile(layer(weight=WEIGHT), threads=threads)


def check(program, rows):
    inputs = layer_inputs(rows, WIDTH)
    check_layer(program(inputs), inputs, WEIGHT)


def in_own_process(test):
    def run():
        script = f"import {__name__} as module; module.{test.__name__}.body()"
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True, timeout=300)

    run.body = test
    return run


def threads_of_process():
    return {task.name: task for task in Path("/proc/self/task").iterdir()}


def test_threads_share_one_program_and_compile_it_once():
    program = wide_program()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check, [program] * 12, [300] * 12))
        assert program.compilations == 1
        list(pool.map(check, [program] * 120, range(200, 320)))
    assert program.compilations == 2


def test_other_threads_run_during_a_call():
    program, inputs = wide_program(threads=1), layer_inputs(4000, WIDTH)
    program(inputs)
    is_calling, seen = False, threading.Event()

    def watch():
        while not is_calling:
            time.sleep(0.001)
        seen.set()

    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the watcher gets the GIL only if it is given up.
    try:
        watcher.start()
        is_calling = True
        assert any(program(inputs) and seen.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


@in_own_process
def test_programs_share_their_workers_and_a_tiny_one_needs_none():
    vitrail.compile(layer(), threads=3)(layer_inputs(2))
    while len(threads_of_process()) > 1:  # The compiler's threads have been joined, but may still be listed.
        time.sleep(0.01)
    programs = [wide_program() for _ in range(4)]
    for program in programs:
        check(program, 600)
    while len(threads_of_process()) > 3:
        time.sleep(0.01)
    assert len(threads_of_process()) == 3


@in_own_process
def test_an_idle_program_leaves_its_workers_asleep():
    program = wide_program()
    check(program, 600)

    def progress():
        workers = [task for name, task in threads_of_process().items() if name != str(os.getpid())]
        assert len(workers) == 2
        lines = [line for task in workers for line in (task / "status").read_text().splitlines()]
        return [line for line in lines if line.startswith("State") or "ctxt_switches" in line]

    time.sleep(0.5)
    before = progress()
    time.sleep(0.5)
    assert progress() == before
    assert before.count("State:\tS (sleeping)") == 2


@in_own_process
def test_a_child_runs_and_compiles_whatever_the_parent_was_doing():
    program, stop = wide_program(), threading.Event()
    check(program, 600)
    inputs = layer_inputs(600, WIDTH)

    def keep_running():
        while not stop.is_set():
            program(inputs)

    def keep_compiling():
        while not stop.wait(0.001):
            vitrail.compile(layer(rows=5))

    with ThreadPoolExecutor() as pool:
        busy = [pool.submit(work) for work in (keep_running, keep_running, keep_compiling)]
        try:
            for round_number in range(20):
                child = multiprocessing.get_context("fork").Process(
                    target=work_in_child, args=(program, 500 + round_number), daemon=True
                )
                child.start()
                child.join(120)
                assert child.exitcode == 0
        finally:
            stop.set()
        assert [work.result() for work in busy] == [None] * 3
    check(program, 600)


def work_in_child(program, rows):
    check(program, 600)
    assert len(threads_of_process()) == 3
    check(program, rows)
    assert program.compilations == 2
