"""Runs a script's faults as SCRIPT FAULT [CURE], where the cure is what a finding has printed.

SCRIPT make FAULT first writes the file that a fault only reads.
"""
import sys
import time
from typing import Any

import numpy

RANDOM = numpy.random.default_rng(1)


def options(*codes: str) -> dict[str, Any]:
    """Evaluates keyword arguments. Later ones replace earlier ones."""
    return {name: value for code in codes for name, value in eval(f"dict({code})").items()}


def few_symbols(count: int) -> numpy.ndarray:
    """Deflate searches long for matches among these."""
    return RANDOM.integers(0, 4, count, "u1")


def noise(mebibytes: int) -> numpy.ndarray:
    return numpy.tile(RANDOM.integers(0, 256, 2**20, "u1"), mebibytes)


def main(functions: dict[str, Any]) -> None:
    """Prints the CPU seconds that the fault took."""
    if sys.argv[1] == "make":
        functions["make_" + sys.argv[2]]()
        return
    began = time.thread_time()
    functions[sys.argv[1]](sys.argv[2] if len(sys.argv) > 2 else "")
    print(time.thread_time() - began)
