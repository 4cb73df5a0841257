package targets

import (
	"os/user"
	"strconv"

	"github.com/prometheus/procfs"
)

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
