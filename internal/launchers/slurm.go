package launchers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/term"
)

// IsInteractive is true in the shell of srun --pty, where no other task runs a command that the user types.
func (r Rank) IsInteractive() bool {
	return os.Getenv("SLURM_PTY_PORT") != "" && term.IsTerminal(0) && !r.LauncherWaits
}

// SlurmJobID names the job that a running process belongs to, or is empty.
func SlurmJobID(process procfs.Proc) string { return slurmJobOf(process).id }

// IsSchedulersDaemon is true for the program that shares a job's cgroup, and is no part of the job.
func IsSchedulersDaemon(program string) bool { return program == "slurmstepd" }

// InSlurmJob returns a test for the processes of a job, a step or an array task.
func InSlurmJob(name string) (func(procfs.Proc) bool, error) {
	id, step, hasStep := strings.Cut(strings.TrimSpace(name), ".")
	if strings.Trim(id, "0123456789_") != "" || strings.Trim(id, "_") == "" || hasStep && step == "" {
		return nil,
			fmt.Errorf("%q is not a Slurm job: give its id as squeue shows it, such as 123, 123.0 or 123_4", name)
	}
	return func(process procfs.Proc) bool {
		job := slurmJobOf(process)
		return (job.id == id || job.arrayTask == id) && (!hasStep || job.step == step)
	}, nil
}

type slurmJob struct{ id, step, arrayTask string }

// slurmJobOf believes the cgroup before the environment, which anyone can set.
func slurmJobOf(process procfs.Proc) slurmJob {
	entries, _ := process.Environ() // Another user's cannot be read.
	env := Environment(entries)
	job := slurmJob{
		id: cmp.Or(env["SLURM_JOB_ID"], env["SLURM_JOBID"]), step: cmp.Or(env["SLURM_STEP_ID"], env["SLURM_STEPID"]),
	}
	if env["SLURM_ARRAY_JOB_ID"] != "" {
		job.arrayTask = env["SLURM_ARRAY_JOB_ID"] + "_" + env["SLURM_ARRAY_TASK_ID"]
	}
	memberships, _ := process.Cgroups()
	for _, member := range memberships {
		id, below := jobOfCgroup(member.Path, titleOfStepDaemon)
		if id == "" {
			continue
		}
		if id != job.id {
			job = slurmJob{id: id}
		}
		if step, ok := strings.CutPrefix(below, "step_"); ok {
			job.step, _, _ = strings.Cut(step, "/")
		}
	}
	return job
}

// Slurm's cgroup v2 plugin names a job's folder job_ID or, since 26.05, by a unique id of its own.
var (
	jobFolder   = regexp.MustCompile(`/job_([0-9]+)(?:/|$)(.*)`)
	sluidFolder = regexp.MustCompile(`^(.*/s[0-9A-Z]{13}/(step_[^/]+))(?:/|$)`)
	daemonTitle = regexp.MustCompile(`^slurmstepd: \[([0-9]+)\.`)
)

// jobOfCgroup returns the job's id, if the cgroup is a job's, and the path below the job's folder.
func jobOfCgroup(path string, titleOf func(step string) string) (id, below string) {
	if match := jobFolder.FindStringSubmatch(path); match != nil {
		return match[1], match[2]
	}
	if match := sluidFolder.FindStringSubmatch(path); match != nil {
		if title := daemonTitle.FindStringSubmatch(titleOf(match[1])); title != nil {
			return title[1], match[2]
		}
	}
	return "", ""
}

// titleOfStepDaemon returns what ps shows for the slurmstepd of a step's cgroup, which names the job by its number.
func titleOfStepDaemon(step string) string {
	members, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", step, "slurm/cgroup.procs")) // The step may have ended.
	pid, _, _ := strings.Cut(string(members), "\n")
	title, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	return string(title)
}
