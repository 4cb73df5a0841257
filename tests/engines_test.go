package tests

import (
	"fmt"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

// exactRows lists a report's calls on the workspace's files, and its ranks' own MPI calls, without their times.
func exactRows(w harness.Workspace, report harness.Report) map[string]harness.Total {
	rows := map[string]harness.Total{}
	for _, r := range report.Calls.Ranked() {
		file, isOwn := strings.CutPrefix(r.File, w.Dir)
		if !isOwn && (r.File != "" || len(r.Path) > 1) {
			continue
		}
		if strings.HasSuffix(r.JoinedPath(), "MPI_File_open/MPI_Bcast") {
			r.Bytes = 0 // ROMIO sends a name that holds a random number.
		}
		key := fmt.Sprintln(*r.Rank, r.JoinedPath(), file, r.Object)
		sum := rows[key]
		rows[key] = harness.Total{Calls: sum.Calls + r.Calls, Bytes: sum.Bytes + r.Bytes, Errors: sum.Errors + r.Errors}
	}
	return rows
}

func TestBothEnginesGiveTheSameRows(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	jobs := map[string][]string{
		"system calls": harness.MPICH.Launch(t, 2, harness.MPICH.Compile(t, "programs/posix.c")),
		"names":        {harness.Serial.Compile(t, "programs/names.c")},
		"netCDF": harness.OpenMPI.Launch(t, 2,
			harness.OpenMPI.Compile(t, "programs/climate.c", harness.NetCDF...)),
	}
	for _, stack := range allMPIIO {
		jobs[stack.Name] = stack.Launch(t, 2, stack.Compile(t, checkpointSource), "c.h5")
	}
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rowsOf := func(engine string) map[string]harness.Total {
				w := harness.NewDataWorkspace(t)
				tracer := w.Tracer("--engine", engine, "--layers", "hdf5,netcdf,mpiio,posix,stdio,mpi", "--", job)
				if engine == harness.InProcess {
					w.AsOrdinaryUser(tracer)
				}
				// Libraries look for their settings at home, which is the workspace for only one of the users.
				tracer.Env = append(tracer.Env, "HOME="+w.Dir)
				tracer.Start().Succeed()
				harness.Equal(t, "engine", w.Part().Engine, engine)
				return exactRows(w, w.Report(harness.ProfileName))
			}
			want := rowsOf(harness.BPF)
			if harness.Equal(t, "rows in process", rowsOf(harness.InProcess), want); len(want) < 10 {
				t.Errorf("only %d rows were compared", len(want))
			}
		})
	}
}

// The in-process engine patches over the uprobes, and the BPF engine says what it misses.
func TestBothEnginesOnOneJob(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job := harness.Args(harness.Serial.Compile(t, "programs/variants.c"))
	outer := w.Trace("--", harness.Iotrace(t), "--engine", harness.InProcess, "-o", "inner.iotrace", "--", job)
	w.Report("inner.iotrace").Calls.Path("H5Dwrite_chunk").Expect(t, 1, harness.Any)
	outer.Calls.Path("H5Dwrite_chunk").Expect(t, 0, 0)
	harness.Equal(t, "the outer report says so", outer.Warns("another iotrace") && !outer.Complete, true)
}
