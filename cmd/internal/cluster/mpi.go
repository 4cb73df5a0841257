package cluster

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
)

// FindMerger returns the path of iotrace-mpi.
func FindMerger(env []string) (string, error) {
	self, _ := os.Executable() // PATH may still have it.
	for _, name := range []string{filepath.Join(filepath.Dir(self), "iotrace-mpi"), "iotrace-mpi"} {
		if path := launchers.Find(name, env); path != "" {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("--merge mpi needs iotrace-mpi; install it beside iotrace on every node")
}

func (p *Plan) mergedPath(job string) string { return filepath.Join(p.Folder, job+profile.Extension) }

// mergeThroughMPI brings a launch's parts into the folder. A first node that
// cannot see that folder prints them, and the launcher carries the text here.
func (p *Plan) mergeThroughMPI(r record, user *job.User) error {
	// The rest of the launcher's output would be taken for the job's.
	merge := r.command(r.Merge, user)
	said := &launcherErrors{launcher: merge}
	merge.Stderr = said
	printed, err := merge.StdoutPipe()
	if err == nil {
		err = merge.Start()
	}
	if err != nil {
		return err
	}
	var wasPrinted bool
	path := p.mergedPath(r.Job)
	user.Do(func() { wasPrinted, err = savePrinted(printed, path) })
	_, _ = io.Copy(io.Discard, printed) // The launcher must not block.
	// What counts is a whole file, as a launcher can also fail after the work.
	launchFault := merge.Wait()
	user.Do(func() {
		if err == nil {
			err = check(path)
		}
		if err != nil && wasPrinted {
			_ = os.Remove(path) // The nodes still have all of it.
		}
	})
	if err != nil && (launchFault != nil || said.isEnding) {
		return errors.New(cmp.Or(reasonIn(said.text.String()), fmt.Sprint(launchFault)))
	}
	if err == nil && wasPrinted {
		_ = r.command(r.Clean, user).Run() // Only temporary files are at stake.
	}
	return err
}

// check tests every checksum.
func check(path string) error {
	merged, err := profile.Open(path)
	if err != nil {
		return err
	}
	return profile.Write(io.Discard, merged)
}

func (r record) command(words []string, user *job.User) *exec.Cmd {
	return &exec.Cmd{Path: launchers.Find(words[0], r.Env), Args: words, Env: r.Env, Dir: r.Dir,
		SysProcAttr: user.Attributes()}
}

func savePrinted(output io.Reader, path string) (wasPrinted bool, err error) {
	var file *os.File
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		// A launcher may put a label before each line.
		_, text, found := strings.Cut(lines.Text(), terminal.PrintedMark)
		if !found {
			continue
		}
		if file == nil {
			if file, err = os.Create(path); err != nil {
				return false, err
			}
			defer func() { err = errors.Join(err, file.Close()) }()
		}
		if _, err := io.Copy(file, base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))); err != nil {
			return true, err
		}
	}
	return file != nil, lines.Err()
}

// launcherErrors keeps the start of a launcher's stderr. It ends the launcher if a rank
// cannot start, because Hydra would let the others wait in MPI_Init for ever.
type launcherErrors struct {
	launcher *exec.Cmd
	text     strings.Builder
	isEnding bool
}

func (c *launcherErrors) Write(data []byte) (int, error) {
	if c.text.Len() < 64<<10 {
		c.text.Write(data)
	}
	if !c.isEnding && strings.Contains(c.text.String(), terminal.StartFailureMark) {
		c.isEnding = true
		_ = c.launcher.Process.Signal(syscall.SIGTERM) // It may have ended by itself.
	}
	return len(data), nil
}

// reasonIn is iotrace-mpi's own message, or else the start of the launcher's.
func reasonIn(said string) string {
	if _, own, found := strings.Cut(said, "iotrace-mpi: "); found {
		said, _, _ = strings.Cut(own, "\n")
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(strings.ReplaceAll(said, "--------", "")), " "))
}
