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

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/input"
	"iotrace/internal/launchers"
	"iotrace/symbols"
)

const recordSuffix = ".launch.json"

// A record tells of one launch, which a script may have made, so that a job that left no part is missed.
type record struct {
	Job  string
	Size int
	// Fault says why the launch was left as it was.
	Fault string
	// Merge runs iotrace-mpi where the ranks ran, and Clean removes the parts there.
	Merge, Clean, Env []string
	Dir               string
}

// Rewrite returns the command that also starts the nodes' tracers or, failing that, the command as it was.
func (p *Plan) Rewrite(l *launchers.Launch, command, env []string) []string {
	name := regexp.MustCompile(`[^\w.+-]`).ReplaceAllString(filepath.Base(l.Program()), "_")
	r := record{Job: fmt.Sprintf("%.24s-%s", strings.TrimLeft(name, ".-"), strings.ToLower(rand.Text()[:8])), Size: l.Size()}
	self, err := os.Executable()
	var wrapped []string
	if err == nil {
		wrapped, err = l.Wrap(wrapper(self, r.Job, p.Encode(), p.RequireAll), p.Folder)
	}
	if err != nil {
		r.Fault, wrapped = err.Error(), command
	} else if p.Merger != "" {
		r.Merge, r.Env = l.Again(p.mergeCommand(r.Job, l.Program(), env)), env
		r.Clean = l.Again([]string{"rm", "-rf", p.localFolder(r.Job)})
		r.Dir, _ = os.Getwd() // Without one, the merge runs where iotrace does.
	}
	text, _ := json.Marshal(r) // These types always encode.
	// The nodes' parts still name their job if this fails.
	_ = os.WriteFile(filepath.Join(p.Folder, r.Job+recordSuffix), text, 0o600)
	return wrapped
}

// mergeCommand names the program's own MPI library, since srun does not tell which one that is.
func (p *Plan) mergeCommand(job, program string, env []string) []string {
	const script = `"$0" --version >/dev/null 2>&1 || { echo "` + input.StartFailureMark + `it does not run on $(uname -n)" >&2; exit 125; }; exec "$0" "$@"`
	command := []string{"/bin/sh", "-c", script, p.Merger, "merge", "--every-rank", "--skip-damaged", "--remove", "-o", p.mergedPath(job)}
	if path, err := filepath.Abs(launchers.Find(program, env)); err == nil {
		libraries := symbols.Dependencies(path, env)
		isMPI := regexp.MustCompile(`/libmpi(ch|_abi)?\.so[.\d]*$`).MatchString
		if at := slices.IndexFunc(libraries, isMPI); at >= 0 {
			command = append(command, "--libmpi", libraries[at])
		}
	}
	return append(command, p.localFolder(job))
}

func (p *Plan) records() (records []record) {
	entries, _ := os.ReadDir(p.Folder) // The merge reports a folder that has gone.
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		var r record
		if text, err := os.ReadFile(filepath.Join(p.Folder, entry.Name())); err == nil && json.Unmarshal(text, &r) == nil {
			records = append(records, r)
		}
	}
	return records
}

// UnfollowedLaunches warns if a launch that iotrace did not rewrite started ranks out of a part's sight.
func UnfollowedLaunches(part *profile.Part) []profile.Warning {
	var programs []string
	for i := range part.Processes {
		programs = append(programs, part.Processes[i].Program)
	}
	if !launchers.LeftTheNode(programs) {
		return nil
	}
	return []profile.Warning{{Incomplete: true, Text: "A launcher started ranks out of this tracer's sight. " +
		"Put iotrace on the launcher's own line: iotrace -- srun ./app, or srun iotrace -o DIR -- ./app."}}
}
