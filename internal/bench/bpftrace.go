package main

import (
	"errors"
	"fmt"
	"strings"
)

// A bpftrace script keeps calls, time and bytes by process, enclosing call and handle.
const (
	outerProbes = `uprobe:%[1]s:%[2]s { @outer[tid] = (nsecs, arg0, %[3]d); }
uretprobe:%[1]s:%[2]s { $call = @outer[tid]; @calls[pid, 0, %[3]d, $call.1] = count();
	@time[pid, 0, %[3]d, $call.1] = sum(nsecs - $call.0); delete(@outer[tid]); }
`
	innerProbes = `uprobe:%[1]s:%[2]s { @inner[tid] = (nsecs, %[4]s, %[5]s); }
uretprobe:%[1]s:%[2]s { $call = @inner[tid]; $in = @outer[tid].2; @calls[pid, $in, %[3]d, $call.1] = count();
	@time[pid, $in, %[3]d, $call.1] = sum(nsecs - $call.0); @bytes[pid, $in, %[3]d, $call.1] = sum($call.2); }
`
)

// handleAndCount names those arguments of the MPI functions that the workloads call.
var handleAndCount = map[string][2]string{
	"MPI_File_write_at": {"arg0", "arg3"}, "MPI_Send": {"arg5", "arg1"}, "MPI_Recv": {"arg5", "arg1"},
}

// underBpftrace probes only the given functions and no system call, which favours bpftrace.
func (l *lab) underBpftrace(functions []string) variant {
	var script strings.Builder
	script.WriteString("BEGIN { @outer[0] = (nsecs, nsecs, 0); }\n")
	for i, function := range functions {
		if args, isMPI := handleAndCount[function]; isMPI {
			fmt.Fprintf(&script, innerProbes, l.path(mpiLibrary), "P"+function, i+1, args[0], args[1])
		} else {
			fmt.Fprintf(&script, outerProbes, l.path(hdf5Library), function, i+1)
		}
	}
	return variant{
		name: "bpftrace",
		wrap: func(job []string) []string {
			return []string{"bpftrace", "-e", script.String(), "-c", "/usr/bin/env " + strings.Join(job, " ")}
		},
		check: func(output string) error {
			if !strings.Contains(output, "@calls[") || firstNumber(output) == 0 {
				return errors.New("bpftrace counted nothing, or its job failed:\n" + output)
			}
			return nil
		},
	}
}
