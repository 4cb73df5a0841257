// Package session keeps a tracer's profile on disk while it runs.
package session

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
)

// A Tracer is what records one node's part.
type Tracer interface {
	Snapshot() *profile.Part
	Finish() *profile.Part
}

// Settings describe a session.
type Settings struct {
	// Output is a file, a folder that exists, or empty for a fresh name in the working folder.
	Output       string
	Command      []string
	Run, Version string
	User         *job.User
	// SnapshotEvery is 0 for no snapshots.
	SnapshotEvery time.Duration
}

// A Session is one part on its way to disk.
type Session struct {
	Settings
	// Path is where the profile is. It differs from Planned if that could not be written.
	Path, Planned string
	recording     *profile.Recording
}

// New fails at once if the profile could not be written.
func New(settings Settings) (s *Session, err error) {
	s = &Session{Settings: settings, Path: settings.Output}
	s.User.Do(func() {
		if info, err := os.Stat(s.Output); s.Output == "" || err == nil && info.IsDir() {
			s.Path = filepath.Join(s.Output, freshName(s.Command))
		}
		s.Planned = s.Path
		s.recording, err = profile.NewRecording(s.Path)
	})
	return s, err
}

var unusualInName = regexp.MustCompile(`[^\w.+-]`)

// freshName starts with the last word that looks like a program, as launchers and their options come first.
func freshName(command []string) string {
	const longest = 40
	name := "trace"
	for _, word := range command {
		if info, err := os.Stat(word); word == command[0] || err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			name = strings.TrimLeft(unusualInName.ReplaceAllString(filepath.Base(word), "_"), ".-")
		}
	}
	return fmt.Sprintf("%.*s-%s-%s%s", longest, name, time.Now().Format("20060102-150405"), strings.ToLower(rand.Text()[:8]), profile.Extension)
}

// AddEvent adds one call to the profile.
func (s *Session) AddEvent(event profile.Event) { s.recording.AddEvent(event) }

// Record saves snapshots until wait returns the exit status, if there is one, and then the final profile.
// Even if that cannot be saved, Profile has it.
func (s *Session) Record(tracer Tracer, wait func() (status *int)) error {
	ended := make(chan *int)
	go func() { ended <- wait() }()
	// The first snapshot comes early, so that a job that is killed soon leaves a profile too.
	var due <-chan time.Time
	if s.SnapshotEvery > 0 {
		due = time.After(min(s.SnapshotEvery, time.Second))
	}
	// A scheduler's SIGKILL may follow its SIGTERM before the job has ended.
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	for {
		select {
		case <-terminated:
			if due != nil {
				due = time.After(0)
			}
		case <-due:
			_ = s.save(tracer.Snapshot()) // The final save reports a lasting fault.
			due = time.After(s.SnapshotEvery)
		case status := <-ended:
			part := tracer.Finish()
			part.ExitStatus = status
			return s.save(part)
		}
	}
}

func (s *Session) save(part *profile.Part) (err error) {
	part.Run, part.Command, part.Version = s.Run, s.Command, s.Version
	if s.User != nil {
		part.UID = s.User.UID
	}
	s.User.Do(func() {
		var where string
		if where, err = s.recording.Save(part); err == nil {
			s.Path = where
		}
	})
	return err
}

// Profile is what was saved last. It is valid until Close.
func (s *Session) Profile() profile.Profile { return s.recording.Profile() }

// Close frees the session's temporary disk space.
func (s *Session) Close() error { return s.recording.Close() }
