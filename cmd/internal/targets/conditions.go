package targets

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"iotrace/internal/launchers"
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
	if job := launchers.SlurmJobID(process); job != "" {
		owner += ", Slurm job " + job
	}
	return owner
}
