package targets

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// userID turns a user's name or number into the number.
func userID(name string) (int, error) {
	number := name
	if _, err := strconv.Atoi(name); err != nil {
		if account, err := user.Lookup(name); err == nil {
			number = account.Uid
		} else {
			// A static program cannot ask the directory service that holds a cluster's users.
			output, _ := exec.Command("/usr/bin/id", "-u", "--", name).Output()
			number = string(bytes.TrimSpace(output))
		}
	}
	uid, err := strconv.ParseUint(number, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("unknown user %q: give a login name or a numeric id", name)
	}
	return int(uid), nil
}

func ofUser(name string) (func(procfs.Proc) bool, error) {
	uid, err := userID(name)
	return func(process procfs.Proc) bool {
		status, err := process.NewStatus()
		return err == nil && status.UIDs[0] == uint64(uid) && status.UIDs[1] == uint64(uid)
	}, err
}

// inCgroup includes the cgroups below.
func inCgroup(name string) (func(procfs.Proc) bool, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return nil, fmt.Errorf("list the mounts: %w", err)
	}
	var places []cgroup
	for _, mount := range mounts {
		if mount.FSType != "cgroup" && mount.FSType != "cgroup2" {
			continue
		}
		folder, _ := filepath.Abs(name)
		folder, _ = filepath.EvalSymlinks(folder) // A name that is no folder is tried below the mount.
		below, isFolder := strings.CutPrefix(folder+"/", mount.MountPoint+"/")
		if !isFolder {
			below = strings.TrimPrefix(name, "0::")
		}
		if _, err := os.Stat(filepath.Join(mount.MountPoint, filepath.Join("/", below), "cgroup.procs")); err == nil {
			places = append(places, cgroup{mount, filepath.Join(mount.Root, below)})
		}
	}
	if len(places) == 0 {
		return nil,
			fmt.Errorf("no cgroup %q: give a folder under /sys/fs/cgroup, or a path from /proc/PID/cgroup", name)
	}
	return func(process procfs.Proc) bool {
		memberships, _ := process.Cgroups() // A process that has ended is in none.
		return slices.ContainsFunc(places, func(place cgroup) bool {
			return slices.ContainsFunc(memberships, place.holds)
		})
	}, nil
}

type cgroup struct {
	hierarchy *procfs.MountInfo
	path      string
}

func (c cgroup) holds(member procfs.Cgroup) bool {
	sameHierarchy := member.HierarchyID == 0 && c.hierarchy.FSType == "cgroup2"
	for _, controller := range member.Controllers {
		option, value, _ := strings.Cut(controller, "=")
		mounted, ok := c.hierarchy.SuperOptions[option]
		sameHierarchy = sameHierarchy || ok && mounted == value
	}
	return sameHierarchy && strings.HasPrefix(member.Path+"/", strings.TrimSuffix(c.path, "/")+"/")
}

func inJob(name string) (func(procfs.Proc) bool, error) {
	id, step, hasStep := strings.Cut(strings.TrimSpace(name), ".")
	if strings.Trim(id, "0123456789_") != "" || strings.Trim(id, "_") == "" || hasStep && step == "" {
		return nil, fmt.Errorf("%q is no Slurm job: give its id as squeue shows it, such as 123, 123.0 or 123_4", name)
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
	env := map[string]string{}
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry, "SLURM_"); ok {
			name, value, _ := strings.Cut(rest, "=")
			env[name] = value
		}
	}
	job := slurmJob{id: cmp.Or(env["JOB_ID"], env["JOBID"]), step: cmp.Or(env["STEP_ID"], env["STEPID"])}
	if env["ARRAY_JOB_ID"] != "" {
		job.arrayTask = env["ARRAY_JOB_ID"] + "_" + env["ARRAY_TASK_ID"]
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

// Owner says whose a process is, as in "alice, Slurm job 123", or "" if it has ended.
func Owner(pid int) string {
	process, err := procfs.NewProc(pid)
	status, statusErr := process.NewStatus()
	if err != nil || statusErr != nil {
		return ""
	}
	uid := strconv.FormatUint(status.UIDs[0], 10)
	owner := "uid " + uid
	if account, err := user.LookupId(uid); err == nil {
		owner = account.Username
	}
	if job := slurmJobOf(process).id; job != "" {
		owner += ", Slurm job " + job
	}
	return owner
}
