"""Kernels are compiled once, by processes that end with their job and whose failure is harmless."""

import importlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skevo.kernels import cache, locks, together
from skevo.kernels.clock import now
from skevo.kernels.compiling import postponed
from skevo.kernels.together import compiled_together

SOURCE = """
from skevo.kernels.jit import kernel

@kernel
def halve(x):
    return x / 2

@kernel
def double(x):
    return x * 2
"""


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """A module with two kernels, and an empty cache."""
    (tmp_path / "pair.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cache, "_cache_folder", lambda: tmp_path / "skevo-kernels")
    monkeypatch.setattr(locks, "_has_waited_in_vain", False)
    yield importlib.import_module("pair")
    del sys.modules["pair"]


@pytest.fixture
def start(pair, tmp_path):
    """Starts Python with the same module and cache."""
    path = os.pathsep.join(sys.path)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": path}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return lambda *arguments: subprocess.Popen(
        [sys.executable, *arguments], env=environment, **pipes
    )


def count_own_compiles(pair):
    with compiled_together():
        assert [pair.halve(3), pair.double(3)] == [None, None]
    assert [pair.halve(3), pair.double(3)] == [1.5, 6]
    return len(pair.halve.stats.cache_misses) + len(pair.double.stats.cache_misses)


def job_of(kernel):
    token = postponed.set(jobs := [])
    kernel(3)
    postponed.reset(token)
    return jobs[0]


def workers():
    living = [each for each in psutil.Process().children() if each.status() != "zombie"]
    return [each for each in living if "skevo.kernels.compile_worker" in each.cmdline()]


def test_other_processes_compile_off_the_clock_and_are_gone(pair, monkeypatch):
    def run_workers(jobs, run=together._run_workers):
        started = now()
        run(jobs)
        assert now() == started

    monkeypatch.setattr(together, "_run_workers", run_workers)
    assert count_own_compiles(pair) == 0
    assert not workers()


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_a_daemonic_process_has_workers_too(pair):
    fork = multiprocessing.get_context("fork")
    daemon = fork.Process(target=lambda: sys.exit(count_own_compiles(pair)), daemon=True)
    daemon.start()
    daemon.join()
    assert daemon.exitcode == 0


@pytest.mark.parametrize("executable", [None, "/no/such/python", "/an/application"])
def test_without_an_interpreter_the_caller_compiles(pair, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert count_own_compiles(pair) == 2


def test_if_the_workers_fail_the_caller_compiles(pair):
    Path(pair.__file__).write_text("raise ImportError")
    assert count_own_compiles(pair) == 2


def test_if_the_cache_cannot_be_written_the_caller_compiles(pair, tmp_path):
    (tmp_path / "skevo-kernels").touch()
    assert count_own_compiles(pair) == 2


def test_workers_that_take_too_long_are_ended(pair, monkeypatch):
    monkeypatch.setattr(together, "PATIENCE_SECONDS", 0)
    assert count_own_compiles(pair) == 2
    assert not workers()


def test_ctrl_c_ends_the_workers_and_the_next_try_works(pair, monkeypatch):
    def wait(worker, timeout=None, wait=subprocess.Popen.wait):
        if timeout:
            signal.raise_signal(signal.SIGINT)
        return wait(worker)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(subprocess.Popen, "wait", wait)
        count_own_compiles(pair)
    assert not workers()
    assert pair.halve(3) == 1.5


def test_a_worker_ends_with_its_parent(pair, start):
    job = job_of(pair.halve)
    Path(pair.__file__).write_text("import time; time.sleep(600)")
    with start("-m", "skevo.kernels.compile_worker") as worker:
        worker.communicate(pickle.dumps([job]), timeout=60)  # It closes the pipe, as death does.
    assert worker.returncode == 1


def test_of_processes_that_start_at_once_one_compiles(start):
    code = "import pair; print(flush=True); input(); pair.halve(3)"
    processes = [start("-c", f"{code}; print(len(pair.halve.stats.cache_misses))") for _ in "ab"]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert sorted(int(process.communicate()[0]) for process in processes) == [0, 1]


@pytest.mark.parametrize("is_dead", [False, True])
def test_a_stuck_or_dead_holder_of_the_lock_stops_nobody(pair, start, monkeypatch, is_dead):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.2)
    lock = str(job_of(pair.halve).entry.with_suffix(".lock"))
    Path(lock).parent.mkdir(parents=True)
    code = f"import locket\nwith locket.lock_file({lock!r}): print(flush=True); input()"
    with start("-c", code) as holder:
        holder.stdout.readline()
        if is_dead:
            holder.kill()
            holder.wait()
        assert pair.halve(3) == 1.5
        holder.kill()
    assert locks._has_waited_in_vain != is_dead


@pytest.mark.parametrize("name", ["PORTSRegressor", "SGPRegressor", "NEATRegressor"])
def test_an_engine_names_its_kernels_with_the_types_that_it_then_uses(name):
    code = f"""
import numpy as np, skevo
from skevo.kernels import compiling, jit

def compile_once(kernel, *others):
    print(kernel.__name__, compiling.postponed.get() is not None)
    return compiling.compile_once(kernel, *others)

jit.compile_once = compile_once
X = np.random.default_rng(0).normal(size=(60, 3))
skevo.{name}(generations=8, random_state=0).fit(X, X[:, 0] * np.sin(X[:, 1]))
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    named, late = (
        {line.split()[0] for line in lines if word in line} for word in ("True", "False")
    )
    assert named & {"fit_constants", "grow_all"}
    assert not named & late
