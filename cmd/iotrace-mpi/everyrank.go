package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"iotrace/aggregate"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/linux"
)

// runOnEveryRank serves `iotrace --merge mpi`, which repeats the job's own launch,
// so that there are many ranks on a node and rank 0 may not see the output's folder.
func runOnEveryRank(reduction aggregate.Reduction, world aggregate.World) error {
	var claimed []string
	for _, path := range reduction.Paths {
		// The lock lasts until exit. Where there are no locks, a part that is read twice still counts once.
		folder, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil || unix.Flock(folder, unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK {
			claimed = append(claimed, path)
		}
	}
	reduction.Paths = claimed
	if _, err := os.Stat(filepath.Dir(reduction.Output)); err == nil || world.Rank() != 0 {
		err := reduction.Run(world)
		for _, path := range claimed {
			_ = unix.Rmdir(path) // It stays while it holds parts.
		}
		return err
	}
	merged, output, err := os.Pipe()
	if err != nil {
		return errors.Join(err, reduction.Run(world))
	}
	printed := make(chan error)
	go func() { printed <- printLines(merged) }()
	// The parts stay until iotrace has checked what arrived.
	reduction.Output, reduction.Remove = linux.PathOf(output), false
	return errors.Join(reduction.Run(world), output.Close(), <-printed)
}

// printLines keeps each line short enough for a launcher to pass it on in one piece.
func printLines(data io.Reader) (fault error) {
	for chunk := make([]byte, 720); ; {
		size, err := io.ReadFull(data, chunk)
		if size > 0 && fault == nil {
			_, fault = fmt.Println(terminal.PrintedMark + base64.StdEncoding.EncodeToString(chunk[:size]))
		}
		if err != nil {
			return fault
		}
	}
}
