package ranks

import (
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// ParseEnv keeps the entries that Variables lists.
func ParseEnv(entries []string) map[string]string {
	wanted, env := Variables(), map[string]string{}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(wanted, name) {
			env[name] = value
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
