"""Writes through Python's library and, if asked, h5py, from lines that a test finds by their comments."""

import csv
import os
import sys
import threading


def größe(writer):
    for step in range(8000):
        row = [
            step,
            step * step,
        ]
        writer.writerow(row)  # site: größe


def save_folders():
    for step in range(2000):
        os.makedirs(f"out/{step % 50}", exist_ok=True)  # site: save_folders


def save_values(values):
    for step in range(4000):
        values[step] = step  # site: save_values


def in_thread(function, *arguments):
    """Samples thin out with a thread's time. In a thread of its own, a line has some however long the others took."""
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


with open("lines.csv", "w", buffering=1) as out:
    in_thread(größe, csv.writer(out))
in_thread(save_folders)
if "h5py" in sys.argv:
    import h5py

    with h5py.File("values.h5", "w") as file:
        in_thread(save_values, file.create_dataset("values", (4000,), "i4"))
