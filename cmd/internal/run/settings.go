package run

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/terminal"
	"iotrace/loader"
	"iotrace/reports"
	"iotrace/symbols/catalog"
)

// Settings are the flags of a command that traces. They travel to other nodes as JSON.
type Settings struct {
	Output, Format string
	Quiet, Events  bool
	SnapshotEvery  time.Duration
	Tracing        loader.Options
	// Socket is empty for the node's usual one.
	Socket string
	// Merge is "files" or "mpi", for a command that may reach other nodes.
	Merge                 string
	RequireAll, LocalOnly bool
	Version               string
}

// check refuses bad flags before anything starts.
func (s *Settings) check() error {
	switch {
	case s.Merge != "files" && s.Merge != "mpi":
		return fmt.Errorf("--merge %q is unknown; use files or mpi", s.Merge)
	case s.LocalOnly && (s.Merge == "mpi" || s.RequireAll):
		return errors.New("--local-only rules out --merge mpi and --require-all; drop one")
	}
	return cmp.Or(s.settleEngine(), s.checkRecording())
}

func (s *Settings) checkRecording() error {
	if _, err := catalog.Select(s.Tracing.Layers); err != nil {
		return err
	}
	if s.Tracing.MessageSlotBytes < 0 || s.SnapshotEvery < 0 {
		return errors.New("--bytes-per-slot and --snapshot-every cannot be negative")
	}
	if strings.HasSuffix(s.Output, "."+s.Format) {
		return fmt.Errorf("-o names the profile here, and not the report: leave out --format, "+
			"and then run iotrace report PROFILE --format %s -o %q", s.Format, s.Output)
	}
	return reports.Check(os.Stderr, s.Format, reports.Options{})
}

// newSession fails at once if the profile could not be written to output.
func (s *Settings) newSession(output string, command []string, user *job.User) (*session.Session, error) {
	uid := os.Getuid()
	if user != nil {
		uid = user.UID
	}
	return session.New(session.Settings{
		Output: output, Command: command, Run: rand.Text(), Version: s.Version, User: user, UID: uid,
		SnapshotEvery: s.SnapshotEvery,
	})
}

// optionsFor returns the options with which a tracer serves a session.
func (s *Settings) optionsFor(recording *session.Session) loader.Options {
	options := s.Tracing
	options.AsUser = recording.User.Do
	if s.Events {
		options.OnEvent = recording.AddEvent
	}
	return options
}

// printReport shows a session's report, even if its profile could not be saved.
func (s *Settings) printReport(out io.Writer, recording *session.Session, saveFault error) (err error) {
	if !s.Quiet || saveFault != nil {
		var saved profile.Profile
		if saved, err = recording.Profile(); err == nil {
			err = reports.Write(out, saved, s.Format, reports.Options{})
		}
	}
	if saveFault == nil {
		s.printLocation(out, recording)
	}
	return errors.Join(saveFault, err)
}

func (s *Settings) printLocation(out io.Writer, recording *session.Session) {
	planned, path := terminal.Printable(recording.Planned), terminal.Printable(recording.Path)
	if path != planned {
		fmt.Fprintf(out,
			"iotrace: the profile is %s, because %s could not be written or now holds another file\n", path, planned)
	} else if !s.Quiet && s.Format == "summary" {
		fmt.Fprintln(out, "Profile:", path)
	}
}
