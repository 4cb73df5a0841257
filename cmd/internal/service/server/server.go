// Package server is the node service. It runs as root, but reads nothing that a
// user sends: it asks the kernel who is calling, and starts a worker as that user.
package server

import (
	"context"
	"fmt"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"iotrace/cmd/internal/service/metrics"
	"iotrace/cmd/internal/service/protocol"
	"iotrace/cmd/internal/service/worker"
	"iotrace/internal/linux"
)

// Settings are the admin's choices.
type Settings struct {
	Socket, Version string
	// Metrics is an address, or empty for none.
	Metrics           string
	PerUser, AllUsers int
	Policy            worker.Policy
	Jobs              JobSettings
}

type server struct {
	Settings
	// Jobs have slots of their own, so that a user's traces cannot crowd them out.
	slots, jobSlots *slots
	collector       *metrics.Collector
	traces          atomic.Int64
	running         sync.WaitGroup
}

// Run serves until ctx ends, and then lets every worker hand over what it has seen.
func Run(ctx context.Context, settings Settings) error {
	s := &server{Settings: settings, collector: metrics.NewCollector()}
	s.slots, s.jobSlots = newSlots(s.PerUser, s.AllUsers), newSlots(s.AllUsers, s.AllUsers)
	if err := s.choosePrivilege(); err != nil {
		return err
	}
	listener, unlock, err := listen(s.Socket)
	if err != nil {
		return err
	}
	defer unlock()
	defer listener.Close()
	if s.Policy.ReportsMetrics = s.Metrics != ""; s.Policy.ReportsMetrics {
		scrapes, err := s.collector.Listen(s.Metrics)
		if err != nil {
			return err
		}
		defer scrapes.Close()
		log.Printf("metrics are at http://%s/metrics", scrapes.Addr())
	}
	if err := s.startJobs(ctx); err != nil {
		return err
	}
	log.Printf("listening on %s", s.Socket)
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // There need be no systemd.
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	linux.AcceptAll(listener, func(conn *net.UnixConn) { s.admit(ctx, conn) }, func(err error) {
		log.Print(err)
		time.Sleep(100 * time.Millisecond)
	})
	s.running.Wait()
	return nil
}

// admit never waits for the caller, as a greeting fits into a new socket.
func (s *server) admit(ctx context.Context, conn *net.UnixConn) {
	user, err := identify(conn)
	var free func()
	if err == nil {
		free, err = s.slots.take(user.UID)
	}
	if err != nil {
		// The caller may have gone.
		_ = protocol.Write(conn, protocol.Greeting{Version: protocol.Version, Refusal: err.Error()}, nil)
		_ = conn.Close()
		return
	}
	s.running.Go(func() {
		// The caller sees the end of the connection only once its slot is free.
		defer conn.Close()
		defer free()
		if protocol.Write(conn, protocol.Greeting{Version: protocol.Version}, nil) != nil || !awaitRequest(ctx, conn) {
			return
		}
		label := fmt.Sprint("trace-", s.traces.Add(1))
		log.Printf("%s begins for user %d", label, user.UID)
		client, err := conn.File()
		if err == nil {
			err = s.work(ctx, client, user, label)
		}
		if err != nil {
			log.Printf("%s of user %d failed: %v", label, user.UID, err)
		}
	})
}
