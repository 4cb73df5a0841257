package server

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"iotrace/cmd/internal/service/worker"
)

// JobSettings say how the jobs that a prolog announces are profiled.
type JobSettings struct {
	// Profiles is a folder, or empty for no such profiles.
	Profiles    string
	MaxOverhead float64
}

// A prolog announces a job by a file that is named for it, and the epilog
// removes that. Neither needs the service to be up, and a restart finds the file.
var jobFileName = regexp.MustCompile(`^[0-9]{1,20}$`)

func (s *server) jobFolder() string { return filepath.Join(filepath.Dir(s.Socket), "jobs") }

func (s *server) startJobs(ctx context.Context) error {
	if s.Jobs.Profiles == "" {
		// A prolog that finds no folder does not wait.
		_ = os.Remove(s.jobFolder())
		return nil
	}
	for _, folder := range []string{s.jobFolder(), s.Jobs.Profiles} {
		if err := makeRootOnlyFolder(folder); err != nil {
			return fmt.Errorf("profile jobs: %w", err)
		}
	}
	s.running.Go(func() {
		running := map[string]context.CancelCauseFunc{}
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			s.readJobFiles(ctx, running)
		}
	})
	return nil
}

func makeRootOnlyFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("%w; choose a folder that root can write", err)
	}
	info, err := os.Stat(folder)
	link, linkFault := os.Lstat(folder)
	if err := errors.Join(err, linkFault); err != nil {
		return err
	}
	if info.Sys().(*syscall.Stat_t).Uid != 0 || link.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&0o022 != 0 {
		return fmt.Errorf("others than root can change %s; choose a folder that is root's alone", folder)
	}
	return nil
}

func (s *server) readJobFiles(ctx context.Context, running map[string]context.CancelCauseFunc) {
	entries, _ := os.ReadDir(s.jobFolder()) // Without the folder there are no jobs.
	announced := map[string]bool{}
	for _, entry := range entries {
		id := entry.Name()
		if announced[id] = jobFileName.MatchString(id); !announced[id] || running[id] != nil {
			continue
		}
		jobCtx, end := context.WithCancelCause(ctx)
		running[id] = end
		s.running.Go(func() {
			if err := s.profileJob(ctx, jobCtx, id); err != nil {
				log.Printf("job %s is not profiled: %v", id, err)
			}
		})
	}
	for id, end := range running {
		if !announced[id] {
			end(errJobEnded)
			delete(running, id)
		}
	}
}

// parseJobFile reads a user's id, the primary group and any other groups.
func parseJobFile(text string) (worker.User, error) {
	var ids []int
	for word := range strings.FieldsSeq(text) {
		id, err := strconv.ParseUint(word, 10, 32)
		if err != nil {
			ids = nil
			break
		}
		ids = append(ids, int(id))
	}
	switch {
	case len(ids) < 2:
		return worker.User{}, errors.New("its file must hold the numbers UID GID [GROUP...]; correct the prolog")
	case ids[0] == 0:
		return worker.User{}, errors.New("the service does not trace for root; use iotrace attach --job")
	}
	return worker.User{UID: ids[0], GID: ids[1], Groups: ids[1:]}, nil
}
