// Package worker is the process that traces for one caller of the service. It
// is that user, plus the capabilities to load probes, so that the kernel itself
// decides which files it can open and which processes it can inspect or signal.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"iotrace/loader"
)

const (
	rootRole, userRole = "iotrace-worker-start", "iotrace-worker"

	clientDescriptor, lifelineDescriptor = 3, 4
)

// Settings are the service's word on one worker.
type Settings struct {
	User   User
	Policy Policy
}

// Command prepares a worker that serves the socket client. It sends a
// metrics.Report down the socket lifeline after each snapshot, and says farewell
// to the client when that closes.
func Command(ctx context.Context, settings Settings, client, lifeline *os.File) *exec.Cmd {
	encoded, _ := json.Marshal(settings) // They are plain numbers and text.
	command := exec.CommandContext(ctx, "/proc/self/exe", string(encoded))
	command.Args[0], command.Dir, command.Stderr = rootRole, "/", os.Stderr
	command.Env = []string{"GOMAXPROCS=4", fmt.Sprint("GOMEMLIMIT=", maxMemory/4*3)}
	command.ExtraFiles = []*os.File{client, lifeline}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

// The worker takes over before main, on the main thread.
func init() {
	if len(os.Args) != 2 || os.Args[0] != rootRole && os.Args[0] != userRole {
		return
	}
	var settings Settings
	err := json.Unmarshal([]byte(os.Args[1]), &settings)
	if err == nil && os.Args[0] == rootRole {
		err = becomeUser(settings)
	} else if err == nil {
		err = run(settings.Policy)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "iotrace: the worker for user %d: %v\n", settings.User.UID, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(policy Policy) error {
	// Its capabilities already keep the user from debugging the worker. This also rules out a core dump.
	dumpFault := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	client, clientFault := inherited(clientDescriptor)
	lifeline, lifelineFault := inherited(lifelineDescriptor)
	if err := errors.Join(dumpFault, clientFault, lifelineFault); err != nil {
		return err
	}
	// The signals stay caught to the end, as systemd's SIGTERM can come just after the lifeline has closed.
	signalled, _ := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	ctx, stop := context.WithCancel(signalled)
	go func() {
		defer stop()
		_, _ = lifeline.Read(make([]byte, 1)) // It returns when the service stops or dies.
	}()
	newSession(client, lifeline, policy, func(options loader.Options) (tracer, error) { return loader.New(options) }).serve(ctx)
	return nil
}

func inherited(descriptor uintptr) (*net.UnixConn, error) {
	file := os.NewFile(descriptor, "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if socket, ok := conn.(*net.UnixConn); ok {
		return socket, nil
	}
	return nil, errors.Join(err, errors.New("only iotrace serve can start it"))
}
