package launchers

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The other programs that stand between a user's command and a job's ranks.
const (
	// shells stop a job of their own, and say so, only if they have job control.
	shells = "bash dash zsh ksh ksh93 tcsh csh fish"
	// interpreters run the scripts in which iotrace looks for launches.
	interpreters = shells + " sh python python3 perl"
	// prefixes run the rest of their command line, with this user's rights.
	prefixes = "env time timeout nice ionice nohup stdbuf setsid taskset numactl prlimit setarch salloc ip nsenter " +
		"unshare strace"
	// wrappers only run a command, and so are no rank's own program.
	wrappers = shells + " sh env sudo su runuser time timeout nice nohup stdbuf setsid " +
		"taskset numactl unshare ssh sshd strace iotrace exe"
	// remoteShells are how launchers reach other nodes. A launcher may leave them running.
	remoteShells = "ssh rsh mrsh pdsh clush blaunch qrsh pbsdsh pbs_tmrsh"
	// containerRuntimes are written in Go, and start a container's program without the C library.
	containerRuntimes = "apptainer singularity podman docker runc"
	// copiers use a remote shell for something other than ranks.
	copiers = "scp sftp rsync git"
)

// IsWrapper is true for the names of shells and other programs that only run a command.
func IsWrapper(program string) bool { return has(wrappers, program) }

// IsContainerRuntime is true for the names of the programs that start containers out of the in-process engine's sight.
func IsContainerRuntime(program string) bool { return has(containerRuntimes, program) }

// IsRemoteShell is true for the programs by which a launcher reaches other nodes, and which it may leave running.
func IsRemoteShell(program string) bool { return has(remoteShells+" ssh-agent", program) }

// ParentsThatNoticeStops lists the programs that stop themselves, or say something, when their child is stopped.
func ParentsThatNoticeStops() []string {
	return strings.Fields("su sudo runuser script nsenter gdb strace ltrace login")
}

// ParentsThatTolerateStops lists the programs that catch SIGCHLD and then ask whether their child has ended. Others
// that catch it, such as perf, assume that it has.
func ParentsThatTolerateStops() []string {
	return append(strings.Fields("make timeout sshd sshd-session iotrace node starter appinit"),
		column(func(l *launcher) string { return listIf(l.toleratesStops, l.commands+" "+l.daemons) })...)
}

// Shells lists the programs that tolerate a stopped child unless they have job control.
func Shells() []string { return strings.Fields(shells + " busybox") }

// LeftTheNode tells from the programs that ran on a node which one, if any, started processes that do not descend from
// it. Usage is a command line with which they can be traced.
func LeftTheNode(programs []string) (program, usage string) {
	ran := func(list string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return has(list, program) })
	}
	for _, program := range programs {
		if row := rowOf(program); row != nil && row.isRemote && has(row.commands, program) && !ran(row.daemons) {
			return program, cmp.Or(row.usage, Usage(program))
		}
	}
	shell := slices.IndexFunc(programs, func(program string) bool { return has(remoteShells, program) })
	if launcher := slices.IndexFunc(programs, IsLauncher); shell >= 0 && launcher >= 0 {
		return programs[launcher], Usage(programs[launcher])
	} else if shell >= 0 && !ran(copiers) {
		return programs[shell], Usage("LAUNCHER")
	}
	return "", ""
}

// Unrewritable says why iotrace cannot reach the ranks of a command that is a launcher, or returns nil.
func Unrewritable(command []string, launch *Launch) error {
	if launch != nil && launch.Fault != nil && launch.Spreads() {
		return fmt.Errorf("%w; run %s", launch.Fault, Usage(launch.Name()))
	}
	name := filepath.Base(command[0])
	// `flux start` runs a whole instance of Flux beneath itself.
	if row := rowOf(name); row != nil && row.isRemote && row.syntax == nil && !slices.Contains(command, "start") {
		return fmt.Errorf("%s starts them where iotrace cannot see them; run %s", name, cmp.Or(row.usage, Usage(name)))
	}
	return nil
}

// Usage is the command line that traces the ranks of any launcher.
func Usage(launcher string) string { return launcher + " iotrace -o DIR -- ./app" }
