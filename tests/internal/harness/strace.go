package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

// Syscalls holds the totals for each "call file", with the file relative to the workspace.
type Syscalls map[string]Total

const (
	transfers = "read,readv,pread64,preadv,preadv2,write,writev,pwrite64,pwritev,pwritev2,copy_file_range,sendfile"
	straced   = transfers + ",openat,close,lseek,newfstatat,statx,fsync,fdatasync,truncate,ftruncate,fallocate," +
		"?fstat,?rename,?renameat,?unlink,unlinkat"
)

var (
	straceLine = regexp.MustCompile(`^(\w+)\((.*)\) += (-?\d+)`)
	// A descriptor's file, a name, or a name in a descriptor's folder.
	straceFile = regexp.MustCompile(`^(?:\w+<([^>]*)>(?:, )?)?(?:"([^"]*)")?`)
)

// Strace counts, without iotrace, a command's system calls on the files beneath the workspace's
// folder "data". The command must not change its working folder.
func (w Workspace) Strace(command ...any) Syscalls {
	w.t.Helper()
	testenv.RequireTools(w.t, "strace")
	logs := w.t.TempDir()
	w.Run("strace", "-ff", "-y", "-s0", "--seccomp-bpf", "-e", "trace="+straced, "-o", filepath.Join(logs, "log"),
		Args(command...))
	entries, err := os.ReadDir(logs)
	Check(w.t, err)
	counts := Syscalls{}
	for _, entry := range entries {
		for line := range strings.Lines(string(w.Read(filepath.Join(logs, entry.Name())))) {
			if match := straceLine.FindStringSubmatch(line); match != nil {
				w.addStraced(counts, match[1], match[2], Number[int64](w.t, match[3]))
			}
		}
	}
	return counts
}

func (w Workspace) addStraced(counts Syscalls, call, arguments string, result int64) {
	if call == "copy_file_range" { // A copy is booked to its destination.
		arguments = strings.SplitN(arguments, ", ", 3)[2]
	}
	match := straceFile.FindStringSubmatch(arguments)
	folder, name := match[1], match[2]
	if filepath.IsAbs(name) {
		folder = "/"
	} else if folder == "" {
		folder = w.Dir
	}
	total := Total{Calls: 1, Bytes: max(result, 0)}
	if result < 0 {
		total.Errors = 1
	}
	counts.add(w, call, filepath.Join(folder, name), total)
}

// Straced returns what Strace should count for the same run.
func (w Workspace) Straced(rows Rows) Syscalls {
	counts := Syscalls{}
	for _, r := range rows.Ranked() {
		if listed(straced, r.Function()) {
			counts.add(w, r.Function(), r.File, r.Total)
		}
	}
	return counts
}

func (s Syscalls) add(w Workspace, call, file string, total Total) {
	name, ok := strings.CutPrefix(file, w.Path("data")+"/")
	if !ok {
		return
	}
	sum := s[call+" "+name]
	sum.Calls += total.Calls
	sum.Errors += total.Errors
	if listed(transfers, call) {
		sum.Bytes += total.Bytes
	}
	s[call+" "+name] = sum
}

func listed(list, call string) bool {
	return strings.Contains(","+strings.ReplaceAll(list, "?", "")+",", ","+call+",")
}

// NewDataWorkspace returns a workspace with an empty folder "data".
func NewDataWorkspace(t testing.TB) Workspace {
	t.Helper()
	w := NewWorkspace(t)
	Check(t, os.Mkdir(w.Path("data"), 0o755))
	return w
}
