"""Writes through Python's library and, if asked, h5py, from lines that a test finds by their comments."""

import csv
import os
import sys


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


def save_values():
    import h5py

    with h5py.File("values.h5", "w") as file:
        values = file.create_dataset("values", (4000,), "i4")
        for step in range(4000):
            values[step] = step  # site: save_values


with open("lines.csv", "w", buffering=1) as out:
    größe(csv.writer(out))
save_folders()
if "h5py" in sys.argv:
    save_values()
