package server

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service/metrics"
	"iotrace/cmd/internal/service/worker"
	"iotrace/internal/linux"
)

// killTimeout is longer than a worker tries to send its last reply. Its user may have stopped it.
const killTimeout = 7 * time.Second

// work takes over a client's socket, and runs a worker for it until that and its helpers have ended.
func (s *server) work(ctx context.Context, client *os.File, user worker.User, label string) error {
	defer client.Close()
	lifeline, farEnd, err := socketPair()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	command := worker.Command(ctx, worker.Settings{User: user, Policy: s.Policy}, client, farEnd)
	command.Cancel, command.WaitDelay = lifeline.CloseWrite, killTimeout
	if err := errors.Join(command.Start(), farEnd.Close()); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	if s.Policy.ReportsMetrics {
		s.collector.Set(label, metrics.Report{})
		defer s.collector.End(label)
	}
	for decoder := gob.NewDecoder(lifeline); ; {
		var report metrics.Report
		if decoder.Decode(&report) != nil {
			break
		}
		s.collector.Set(label, report)
	}
	err = <-ended
	awaitHelpers(ctx, command.Process.Pid)
	if command.ProcessState.Success() {
		return nil
	}
	return err
}

// awaitHelpers keeps a user from collecting stopped guardians, and their probes, beyond the limit.
func awaitHelpers(ctx context.Context, session int) {
	isNoHelper := func(process procfs.Proc) bool {
		if found, err := unix.Getsid(process.PID); err != nil || found != session {
			return true
		}
		stat, err := process.Stat()
		return err != nil || stat.State == "Z"
	}
	helpers, _ := procfs.AllProcs() // Without /proc no worker would have started.
	for ctx.Err() == nil {
		if helpers = slices.DeleteFunc(helpers, isNoHelper); len(helpers) == 0 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// socketPair gives a connection, and its other end for a worker to inherit.
func socketPair() (*net.UnixConn, *os.File, error) {
	near, far, err := linux.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, nil, err
	}
	conn, err := linux.Conn(near)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return conn, far, nil
}
