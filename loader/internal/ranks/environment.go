package ranks

import (
	"cmp"

	"github.com/prometheus/procfs"

	"iotrace/internal/launchers"
)

// A Place is a rank of a job, as a launcher announces it.
type Place = launchers.Place

// Place says which rank the image's environment names, if any.
func (image *Image) Place() (Place, bool) {
	place := image.announced()
	if place.Job == "" {
		return Place{}, false
	}
	place.Job = cmp.Or(image.markedJob(), place.Job)
	return place, true
}

// SchedulerJob returns the batch scheduler's ID for the job of the first image that has a role and is in one.
func SchedulerJob(images []*Image, roles map[*Image]Role) string {
	for _, image := range images {
		if _, isRank := roles[image]; isRank && len(image.Env) > 0 {
			if id := launchers.SchedulerJob(image.Env); id != "" {
				return id
			}
		}
	}
	return ""
}

// announced has no Job outside a launcher.
func (image *Image) announced() Place {
	var starters []launchers.Process
	for starter := image.launcher(); starter != nil; starter = starter.launcher() {
		starters = append(starters, launchers.Process{PID: starter.PID, Program: starter.Program, Args: starter.Args})
	}
	place, _ := launchers.PlaceOf(image.Env, starters)
	return place
}

// markedJob is the name that iotrace gave to a launch, on the command line of the wrapper around each rank.
func (image *Image) markedJob() string {
	for ; image != nil && (!image.IsLauncher() || image.Forked); image = image.Parent {
		if job := launchers.MarkedJob(image.Args); job != "" && !image.IsLauncher() {
			return job
		}
	}
	return ""
}

// launcher is the nearest ancestor that starts ranks.
func (image *Image) launcher() *Image {
	ancestor := image.Parent
	for ancestor != nil && (!ancestor.IsLauncher() || ancestor.Forked) {
		ancestor = ancestor.Parent
	}
	return ancestor
}

// ParseEnv keeps the entries that tell a process's rank and job.
func ParseEnv(entries []string) map[string]string {
	all, env := launchers.Environment(entries), map[string]string{}
	for _, name := range launchers.Variables() {
		if all[name] != "" {
			env[name] = all[name]
		}
	}
	return env
}

// Describe reads a running process and its ancestors. What cannot be read stays empty.
func Describe(pid int) *Image {
	image := &Image{PID: pid}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return image
	}
	image.Args, _ = process.CmdLine()
	entries, _ := process.Environ()
	image.Env = ParseEnv(entries)
	if stat, err := process.Stat(); err == nil {
		const forkedWithoutExec = 0x40
		image.Program, image.Forked = stat.Comm, stat.Flags&forkedWithoutExec != 0
		if stat.PPID > 1 {
			image.Parent = Describe(stat.PPID)
		}
	}
	return image
}

// MayLeaveTheNode is true for a program whose presence tells whether ranks ran out of sight.
func (image *Image) MayLeaveTheNode() bool {
	return !image.Forked && (image.IsLauncher() || launchers.IsRemoteShell(image.Program))
}

// NearestAncestor returns the PID of the nearest other process among the given ones that this one descends from, or 0.
func (image *Image) NearestAncestor(among map[*Image]bool) int {
	for ancestor := image.Parent; ancestor != nil; ancestor = ancestor.Parent {
		if among[ancestor] && ancestor.PID != image.PID {
			return ancestor.PID
		}
	}
	return 0
}
