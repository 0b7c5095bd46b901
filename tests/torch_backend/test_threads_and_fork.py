"""Registration, options, threads and fork."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from comparison import assert_agree, check, compiled

import vitrail


def run_python(code):
    prelude = f"import sys; sys.path.insert(0, {str(Path(vitrail.__file__).parents[1])!r})\n"
    return subprocess.run(
        [sys.executable, "-c", prelude + code], check=True, capture_output=True, text=True
    ).stdout


def test_importing_vitrail_leaves_pytorch_alone():
    assert run_python("import vitrail; print('torch' in sys.modules)") == "False\n"


def test_the_entry_point_is_enough_and_no_threads_are_added():
    code = """
import os, torch
torch.set_num_threads(3)
x = torch.ones(512, 512)
(x @ x).exp()
before = set(os.listdir("/proc/self/task"))
result = torch.compile(lambda x: x @ x, backend="vitrail")(x)
import threading
ours = set(os.listdir("/proc/self/task")) - before - {str(each.native_id) for each in threading.enumerate()}
print(result.mean().item(), len(ours))
"""
    assert run_python(code) == "512.0 0\n"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"options": {"freeze": True}}, 'no option "freeze"'),
        ({"options": {"frozen": "yes"}}, '"frozen" cannot be'),
        ({"options": {"precision": "fp8"}}, "fp8"),
        ({"options": {"threads": -1}}, "threads"),
        ({"options": {"device": "tpu"}}, "tpu"),
        ({"options": {"hardware": "abacus"}}, "abacus"),
        ({"mode": "max-autotune"}, "no mode"),
    ],
)
def test_bad_options_are_errors(keywords, message, observed):
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=message):
        torch.compile(lambda x: x + 1, backend="vitrail", **keywords)(torch.ones(2))


def test_all_options_are_taken(whole):
    options = {
        "precision": "fp32",
        "device": "cpu",
        "threads": 1,
        "hardware": None,
        "seed": 5,
        "frozen": True,
    }
    check(torch.mm, torch.randn(30, 40), torch.randn(40, 50), **options)


def test_programs_follow_the_thread_count(whole):
    function, x, count = compiled(lambda x: x @ x), torch.randn(200, 200), torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            assert_agree(function(x), x @ x)
    finally:
        torch.set_num_threads(count)
    assert len(whole.programs) == 2


def test_threads_share_one_frozen_program(whole):
    model = torch.nn.Sequential(torch.nn.Linear(128, 256), torch.nn.GELU(), torch.nn.Linear(256, 16))
    function, inputs = torch.no_grad(compiled(model, frozen=True)), torch.randn(64, 100, 128).unbind()
    function(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        assert_agree(list(pool.map(function, inputs)), [model(x) for x in inputs])
    assert len(whole.programs) == 1


def test_other_threads_run_during_a_call(whole):
    function, x = compiled(lambda x: x @ x @ x), torch.randn(1500, 1500)
    function(x)
    started, calling, seen = threading.Event(), [], []
    interval = sys.getswitchinterval()

    def look():
        started.wait()
        seen.extend(calling)

    # With so long an interval, the other thread runs only if this one gives the GIL up.
    sys.setswitchinterval(100)
    try:
        thread = threading.Thread(target=look)
        thread.start()
        started.set()
        calling.append(True)
        function(x)
        calling.clear()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen == [True]


def test_a_program_works_after_fork(whole):
    function, x = compiled(lambda x: (x @ x).tanh()), torch.randn(300, 300)
    expected = function(x).numpy()

    def child():
        sys.exit(0 if (function(x).numpy() == expected).all() else 1)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
