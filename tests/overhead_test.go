package tests

import (
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestABoundEstimatesOnlyTheFrequentCalls(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const ranks, calls, size = 2, 500_000, 64
	stack := harness.OpenMPI
	for _, isolation := range []string{"--isolate", "--isolate=false"} {
		t.Run(isolation, func(t *testing.T) {
			w := harness.NewWorkspace(t)
			trace := w.Trace("--max-overhead", "2%", isolation, "--",
				stack.Launch(t, ranks, stack.Compile(t, "cases/small_writes.c"), "s.h5", calls, size))
			rows := trace.Calls.File(w.Path("s.h5"))
			for _, path := range []string{"H5Dwrite", "H5Dwrite/MPI_File_write_at",
				"H5Dwrite/MPI_File_write_at/pwrite64"} {
				sum := rows.Object("/data").Path(path).Sum()
				harness.Near(t, "calls of "+path, float64(sum.Calls), ranks*calls)
				harness.Near(t, "bytes of "+path, float64(sum.Bytes), ranks*calls*size)
				harness.Equal(t, "errors of "+path, sum.Errors, 0)
			}
			for _, path := range []string{"H5Fcreate", "H5Dcreate2", "H5Dclose", "H5Fclose",
				"H5Fclose/MPI_File_close"} {
				rows.Path(path).Expect(t, ranks, harness.Any)
			}
			harness.Equal(t, "complete", trace.Complete, false)
			harness.Contains(t, strings.Join(trace.Warnings, "\n"), "H5Dwrite", "estimates")

			part := w.Part()
			for _, process := range part.Processes {
				for _, row := range process.Rows {
					if name := part.Functions[part.Paths[row.Path].Function].Name; name == "H5Dwrite" ||
						name == "H5Fclose" {
						harness.Equal(t, name+" is estimated", row.Estimated, name == "H5Dwrite")
					}
				}
			}
		})
	}
}

func TestAJobWithinTheBoundStaysExact(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	launcher, program := stack.Launch(t, 2), stack.Compile(t, checkpointSource)
	trace := w.Trace("--max-overhead", "50%", "--", launcher, program, "c.h5")
	trace.ExpectComplete(t)
	harness.Equal(t, "calls", trace.Calls.Witnessed(), harness.Witness(t, launcher, program, "c.h5"))
}

func TestTheOverheadFollowsTheCalls(t *testing.T) {
	const calls = 5000
	stack, w := harness.MPICH, harness.NewWorkspace(t)
	w.Trace("--", stack.Compile(t, "cases/small_writes.c"), "s.h5", calls, 64).ExpectComplete(t)
	part := w.Part()
	if part.CallCost <= 0 || part.SyscallCost <= 0 {
		t.Fatalf("a call costs %d ns and a system call %d ns", part.CallCost, part.SyscallCost)
	}
	// A probe that the kernel must step through adds to a call's cost. How much depends on the processor.
	var overhead, writes int64
	for _, process := range part.Processes {
		overhead += process.Overhead
		for _, row := range process.Rows {
			if row.Calls == calls {
				writes += row.Overhead
			}
		}
	}
	if least := calls * (2*part.CallCost + part.SyscallCost); writes < least {
		t.Errorf("the writes cost %d ns, and their probes at least %d ns", writes, least)
	}
	if overhead < writes || overhead > writes*3/2 {
		t.Errorf("the overhead is %d ns, and the writes alone cost %d ns", overhead, writes)
	}
}

// nc_get_vara ends in a function that netCDF calls for each value of a strided read, so its exit is a trap there too.
func TestTheOverheadHasTrapsThatEndNoCall(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const values = 150_000
	w := harness.NewWorkspace(t)
	w.Trace("--", debianPython, "-c", `
import netCDF4, sys
with netCDF4.Dataset("v.nc", "w", format="NETCDF3_CLASSIC") as file:
    file.createDimension("x", 2 * int(sys.argv[1]))
    file.createVariable("v", "f4", ("x",))[::2]`, values).Calls.Path("nc_get_vars").Expect(t, 1, harness.Any)
	part := w.Part()
	if overhead, traps := part.Processes[0].Overhead, values/3*part.CallCost; overhead < traps {
		t.Errorf("the overhead is %d ns, and the traps alone cost %d ns", overhead, traps)
	}
}
