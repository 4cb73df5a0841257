// Package worker is the process that traces for one caller of the service. It
// is that user, plus the capabilities to load probes, so that the kernel itself
// decides which files it can open and which processes it can inspect or signal.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader"
)

const (
	// RootRole is the name under which the binary runs RunAsRoot.
	RootRole = "iotrace-worker-start"
	// UserRole is the name under which it then runs RunAsUser.
	UserRole = "iotrace-worker"

	clientDescriptor, lifelineDescriptor = 3, 4
)

// Settings are the service's word on one worker.
type Settings struct {
	User   User
	Policy Policy
}

// Command prepares a worker that serves the socket client. It sends a
// metrics.Report down the socket lifeline after each snapshot, and its last reply
// to the client when that closes.
func Command(ctx context.Context, settings Settings, client, lifeline *os.File) *exec.Cmd {
	encoded, _ := json.Marshal(settings) // They are plain numbers and text.
	command := exec.CommandContext(ctx, "/proc/self/exe", string(encoded))
	command.Args[0], command.Dir, command.Stderr = RootRole, "/", os.Stderr
	command.Env = []string{"GOMAXPROCS=4", fmt.Sprint("GOMEMLIMIT=", maxMemory/4*3)}
	command.ExtraFiles = []*os.File{client, lifeline}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command
}

// RunAsRoot is a worker's first stage, which runs the binary anew as the user.
func RunAsRoot(args []string) error { return withSettings(args, becomeUser) }

// RunAsUser is a worker's second stage, which serves the client.
func RunAsUser(args []string) error {
	return withSettings(args, func(settings Settings) error { return run(settings.Policy) })
}

func withSettings(args []string, stage func(Settings) error) error {
	var settings Settings
	if len(args) != 1 || json.Unmarshal([]byte(args[0]), &settings) != nil {
		return errors.New("only iotrace serve can start a worker")
	}
	if err := stage(settings); err != nil {
		return fmt.Errorf("the worker for user %d: %w", settings.User.UID, err)
	}
	return nil
}

func run(policy Policy) error {
	// Its capabilities already keep the user from debugging the worker. This also rules out a core dump.
	dumpFault := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	client, clientFault := linux.Conn(os.NewFile(clientDescriptor, "client"))
	lifeline, lifelineFault := linux.Conn(os.NewFile(lifelineDescriptor, "lifeline"))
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
	newSession(client, lifeline, policy, func(options loader.Options) (loader.Tracing, error) {
		return loader.New(options)
	}).serve(ctx)
	return nil
}
