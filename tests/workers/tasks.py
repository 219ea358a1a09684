"""Tasks for the tests of workers, in a module that another process can import."""

import os
import time

import numpy as np
from threadpoolctl import threadpool_info


def noisy_product(matrix, seed):
    weights = np.random.default_rng(seed).normal(size=len(matrix))
    return ((matrix.T * weights) @ matrix).tobytes()


def blas_threads(shared, chunk):
    import scipy.linalg  # noqa: F401

    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def fail_at(bad, chunk):
    if chunk == bad:
        raise LookupError("chunk", chunk)
    return chunk


def until_another_process_helps(shared, chunk):
    """Idles, as a thread that waits for the interpreter lock does, until a process has joined."""
    parent, joined, fatal = shared
    if os.getpid() != parent:
        joined.touch()
        if fatal:
            os._exit(1)
    time.sleep(0.001 if joined.exists() else 0.05)
    return chunk, os.getpid(), blas_threads(None, None) if os.getpid() != parent else {1}


def die_once(shared, seed):
    matrix, flag = shared
    if seed == 7 and not flag.exists():
        flag.touch()
        os._exit(1)
    return noisy_product(matrix, seed)


def timed_nap(seconds, chunk):
    started = time.monotonic()
    time.sleep(seconds)
    return os.getpid(), started, time.monotonic()


def nap(seconds, chunk):
    time.sleep(seconds)
    return chunk
