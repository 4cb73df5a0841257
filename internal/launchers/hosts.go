package launchers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Spreads is true if a rank may run on another node, or as another daemon's child.
func (l *Launch) Spreads() bool {
	if l.isRemote || isAllocated(l.env) || len(l.options("dvm hnp")) > 0 ||
		slices.ContainsFunc(l.head, func(word string) bool { return filepath.Base(word) == "salloc" }) {
		return true
	}
	// In a Slurm job, Hydra starts even this node's ranks through srun.
	if l.syntax != openMPI && Getenv(l.env, "SLURM_JOB_ID") != "" {
		return true
	}
	if slices.ContainsFunc(l.options(l.syntax.hostList), func(o option) bool { return listsOthers(o.value()) }) {
		return true
	}
	files := l.defaultHostFiles()
	for _, o := range l.options(l.syntax.hostFile) {
		files = append(files, o.value())
	}
	for _, o := range l.options(l.syntax.double) {
		if len(o.values) == 2 && strings.HasSuffix(o.values[0], "_default_hostfile") {
			files = append(files, o.value())
		}
	}
	return slices.ContainsFunc(files, fileListsOthers) ||
		slices.ContainsFunc(l.options("map-by mapby"), func(o option) bool {
			return strings.Contains(strings.ToLower(o.value()), "file=")
		})
}

func (l *Launch) defaultHostFiles() (files []string) {
	if l.syntax != openMPI {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(l.path))
	for _, path := range []string{
		prefix + "/etc/openmpi-default-hostfile", prefix + "/etc/prte-default-hostfile",
		"/etc/openmpi/openmpi-default-hostfile",
	} {
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	return files
}

// isAllocated is true if the environment gives launchers other nodes.
func isAllocated(env []string) bool {
	for _, name := range column(func(l *launcher) string { return l.hostLists }) {
		if listsOthers(Getenv(env, name)) {
			return true
		}
	}
	return slices.ContainsFunc(column(func(l *launcher) string { return l.hostFiles }), func(name string) bool {
		path := Getenv(env, name)
		return path != "" && fileListsOthers(path)
	})
}

func listsOthers(list string) bool {
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(list, ",", " ")), isOther)
}

func fileListsOthers(path string) bool {
	text, err := readText(path)
	if err != nil {
		return true
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) > 1 && words[0] == "rank" {
			_, words[0], _ = strings.Cut(words[1], "=")
		}
		if len(words) > 0 && isOther(words[0]) {
			return true
		}
	}
	return false
}

// isOther takes a host with or without its number of slots.
func isOther(entry string) bool {
	host, _, _ := strings.Cut(strings.ToLower(entry), ":")
	self, _ := os.Hostname() // Without a name, every host counts as another.
	self = strings.ToLower(self)
	short, _, _ := strings.Cut(self, ".")
	return !slices.Contains([]string{"localhost", "127.0.0.1", self, short}, host)
}
