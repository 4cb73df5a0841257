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
)

// killTimeout is longer than a worker tries to send its last reply. Its user may have stopped it.
const killTimeout = 7 * time.Second

// work runs a worker for a connection, until it and its helpers have ended.
func (s *server) work(ctx context.Context, conn *net.UnixConn, user worker.User, label string) error {
	client, err := conn.File()
	if err != nil {
		return err
	}
	defer client.Close()
	lifeline, far, err := socketPair()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	farEnd, err := far.File()
	if err = errors.Join(err, far.Close()); err != nil {
		return err
	}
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

func socketPair() (near, far *net.UnixConn, err error) {
	descriptors, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	var ends [2]*net.UnixConn
	for i, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "socket")
		conn, fault := net.FileConn(file)
		ends[i], _ = conn.(*net.UnixConn)
		err = errors.Join(err, fault, file.Close())
	}
	return ends[0], ends[1], err
}
