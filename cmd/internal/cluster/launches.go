package cluster

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
	"iotrace/symbols"
)

const recordSuffix = ".launch.json"

// A record tells of one launch, which a script may have made, so that a job that left no part is missed.
type record struct {
	// Job is empty if the launcher was only asked for its help or version.
	Job  string
	Size int
	// Launcher is its name, and PID its process if a script ran it.
	Launcher string
	PID      int
	// Fault says why the launch was left as it was.
	Fault string
	// Merge runs iotrace-mpi where the ranks ran, and Clean removes the parts there.
	Merge, Clean, Env []string
	Dir               string
}

// Rewrite returns the command that also starts the nodes' tracers or, failing that, the command as it was.
func (p *Plan) Rewrite(l *launchers.Launch, command, env []string) []string {
	name := fmt.Sprintf("%.24s-%s", session.PlainName(filepath.Base(l.Program())), strings.ToLower(rand.Text()[:8]))
	r := record{Job: name, Size: l.Size(), Launcher: l.Name(), PID: os.Getpid()}
	self, err := os.Executable()
	var wrapped []string
	if err == nil {
		wrapped, err = l.Wrap(wrapper(self, r.Job, p.encode(), p.RequireAll), p.Folder)
	}
	if err != nil {
		r.Fault, wrapped = err.Error(), command
	} else if p.Merger != "" {
		r.Merge, r.Env = l.Again(p.mergeCommand(r.Job, l.Program(), env)), env
		r.Clean = l.Again([]string{"rm", "-rf", p.localFolder(r.Job)})
		r.Dir, _ = os.Getwd() // Without one, the merge runs where iotrace does.
	}
	p.save(r)
	return wrapped
}

func (p *Plan) save(r record) {
	text, _ := json.Marshal(r) // These types always encode.
	// The nodes' parts still name their job if this fails.
	_ = os.WriteFile(filepath.Join(p.Folder, fmt.Sprint(r.Job, "-", r.PID, recordSuffix)), text, 0o600)
}

// mergeCommand names the program's own MPI library, since srun does not tell which one that is.
func (p *Plan) mergeCommand(job, program string, env []string) []string {
	const script = `"$0" --version >/dev/null 2>&1 || { echo "` + terminal.StartFailureMark +
		`it does not run on $(uname -n)" >&2; exit 125; }; exec "$0" "$@"`
	command := []string{"/bin/sh", "-c", script, p.Merger, "merge", "--every-rank", "--skip-damaged", "--remove",
		"-o", p.mergedPath(job)}
	if library := mpiLibraryOf(launchers.Find(program, env), env); library != "" {
		command = append(command, "--libmpi", library)
	}
	return append(command, p.localFolder(job))
}

// mpiLibraryOf is empty for a program that starts without MPI.
func mpiLibraryOf(program string, env []string) string {
	program, _ = filepath.Abs(program) // Without a working folder there is no such program.
	libraries := symbols.Dependencies(program, env)
	isMPI := regexp.MustCompile(`/libmpi(ch|_abi|_cray|_gnu\w*|_intel|_ibm)?\.so[.\d]*$`).MatchString
	if at := slices.IndexFunc(libraries, isMPI); at >= 0 {
		return libraries[at]
	}
	return ""
}

func (p *Plan) records() (records []record) {
	entries, _ := os.ReadDir(p.Folder) // The merge reports a folder that has gone.
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		var r record
		text, err := os.ReadFile(filepath.Join(p.Folder, entry.Name()))
		if err == nil && json.Unmarshal(text, &r) == nil {
			records = append(records, r)
		}
	}
	return records
}
