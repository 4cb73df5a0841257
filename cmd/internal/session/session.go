// Package session keeps a tracer's profile on disk while it runs.
package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/memory"
	"iotrace/cmd/internal/terminal"
)

// Settings describe a session.
type Settings struct {
	// Output is a file, a folder that exists, or empty for a fresh name in the working folder.
	Output       string
	Command      []string
	Run, Version string
	// User writes the file, and UID is the user whose job it is.
	User *job.User
	UID  int
	// SharesClock says that other nodes have parts too, so that this clock's error matters.
	SharesClock bool
	// SnapshotEvery is 0 for no snapshots.
	SnapshotEvery time.Duration
	// Warnings, if set, says what the caller knows to be missing at the moment of each save.
	Warnings func() []profile.Warning
}

// A Session is one part on its way to disk.
type Session struct {
	Settings
	// Path is where the profile is. It differs from Planned if that could not be written.
	Path, Planned string
	recording     *profile.Recording
	lastSaved     atomic.Value
	// open reads the parts that were merged, if any.
	open func() (profile.Profile, error)
	// ended is when the wait of SnapshotWhile ended.
	ended time.Time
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
	if err != nil {
		return nil, err
	}
	return s, nil
}

var unusualInName = regexp.MustCompile(`[^\w.+-]`)

// PlainName makes a word fit to be the name of a file.
func PlainName(word string) string {
	return strings.TrimLeft(unusualInName.ReplaceAllString(word, "_"), ".-")
}

// freshName starts with the last word that looks like a program, as launchers and their options come first.
func freshName(command []string) string {
	const longest = 40
	name := "trace"
	for _, word := range command {
		info, err := os.Stat(word)
		if word == command[0] || err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			name = PlainName(filepath.Base(word))
		}
	}
	return fmt.Sprintf("%.*s-%s-%s%s", longest, name, time.Now().Format("20060102-150405"),
		strings.ToLower(rand.Text()[:8]), profile.Extension)
}

// AddEvent adds one call to the profile.
func (s *Session) AddEvent(event profile.Event) { s.recording.AddEvent(event) }

// SnapshotWhile saves snapshots for as long as wait runs.
func (s *Session) SnapshotWhile(snapshot func() *profile.Part, wait func()) {
	var endedAt time.Time
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		wait()
		endedAt = time.Now()
	}()
	// The first snapshot comes early, so that a job that is killed soon leaves a profile too.
	var due <-chan time.Time
	if s.SnapshotEvery > 0 {
		due = time.After(min(s.SnapshotEvery, time.Second))
	}
	// A scheduler's SIGKILL may follow its SIGTERM before the job has ended.
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	for scarce := memory.Scarce(); ; {
		select {
		case <-scarce:
			if scarce = nil; due != nil {
				due = time.After(0)
			}
		case <-terminated:
			if due != nil {
				due = time.After(0)
			}
		case <-due:
			start := time.Now()
			_ = s.Save(snapshot(), Outcome{}) // The final save reports a lasting fault.
			s.recording.DropPart()
			// A snapshot of a million rows takes seconds, and the job needs the processors.
			due = time.After(max(s.SnapshotEvery, 9*time.Since(start)))
		case <-ended:
			s.ended = endedAt
			return
		}
	}
}

// Save stores what a tracer saw under the header of this run, and leaves seen as it is.
func (s *Session) Save(seen *profile.Part, outcome Outcome) (err error) {
	part := s.stored(*seen, outcome)
	s.User.Do(func() {
		var where string
		if where, err = s.recording.Save(part); err == nil {
			s.Path = where
			s.lastSaved.Store(where)
		}
	})
	return notSaved(err)
}

func notSaved(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the profile could not be saved: %w", cause)
}

// LastSaved is where the latest part went, or empty. It may be asked while a part is being saved.
func (s *Session) LastSaved() string {
	where, _ := s.lastSaved.Load().(string)
	return where
}

// Merge saves other sessions' parts as this one's profile, and leaves out damaged ones rather than lose all. The caller
// acts as the User.
func (s *Session) Merge(paths []string) (damage error) {
	options := aggregate.Options{Progress: terminal.Progress()}
	s.open = func() (profile.Profile, error) { return aggregate.Open(paths, options) }
	where, err := aggregate.MergeInto(s.recording, paths, options)
	if err != nil {
		options.SkipDamaged = true
		naming := options
		naming.Skipped = func(err error) { damage = errors.Join(damage, fmt.Errorf("skipped %w", err)) }
		where, err = aggregate.MergeInto(s.recording, paths, naming)
	}
	if err == nil {
		s.Path = where
	}
	return errors.Join(notSaved(err), damage)
}

// Profile is what was saved or merged last, even if it could not be written. It is valid until Close.
func (s *Session) Profile() (profile.Profile, error) {
	if s.open != nil {
		return s.open()
	}
	return s.recording.Profile(), nil
}

// Close frees the session's temporary disk space.
func (s *Session) Close() error { return s.recording.Close() }
