"""Writes three steps of 1,000 doubles to series.bp with ADIOS2, and reads each step's block."""
import adios2
import numpy

with adios2.Stream("series.bp", "w") as stream:
    for _ in stream.steps(3):
        stream.write("values", numpy.zeros(1000), [], [], [1000])
with adios2.Stream("series.bp", "r") as stream:
    for _ in stream.steps():
        assert stream.read("values", block_id=0).size == 1000
