"""Three workers wait side by side for a file's lock. Run as pools.py threads|processes|futures.

Each notes in the file "ledger" when it began and ceased to wait. Only the workers use HDF5.
"""
import concurrent.futures
import fcntl
import multiprocessing
import os
import pathlib
import re
import sys
import threading
import time

WORKERS = 3


def work(number: int) -> None:
    import h5py

    h5py.File(f"{number}.h5", "w").close()
    locked = os.open("locked", os.O_RDONLY)
    start = time.monotonic()
    fcntl.flock(locked, fcntl.LOCK_SH)
    end = time.monotonic()
    with open("ledger", "a") as ledger:
        print(start, end, file=ledger)


def release() -> None:
    waiter = re.compile(rf"-> FLOCK .*:{os.fstat(LOCK).st_ino} ")
    while len(waiter.findall(pathlib.Path("/proc/locks").read_text())) < WORKERS:
        time.sleep(0.01)
    time.sleep(0.5)  # This is the time that they all wait at once.
    fcntl.flock(LOCK, fcntl.LOCK_UN)


LOCK = os.open("locked", os.O_CREAT | os.O_RDWR)
fcntl.flock(LOCK, fcntl.LOCK_EX)
threading.Thread(target=release).start()
FORK = multiprocessing.get_context("fork")
if sys.argv[1] == "processes":
    # Leaving this block ends the workers with SIGTERM.
    with FORK.Pool(WORKERS) as pool:
        pool.map(work, range(WORKERS), 1)
elif sys.argv[1] == "futures":
    with concurrent.futures.ProcessPoolExecutor(WORKERS, FORK) as processes:
        list(processes.map(work, range(WORKERS)))
else:
    with concurrent.futures.ThreadPoolExecutor(WORKERS) as threads:
        list(threads.map(work, range(WORKERS)))
