package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"iotrace/loader"
)

// choosePrivilege fails at once if workers could not trace.
func (s *server) choosePrivilege() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("the service must run as root, to act as each user: run sudo systemctl enable --now iotrace")
	}
	if err := loader.CheckPrivilege(); err != nil {
		return err
	}
	s.Policy.NeedsSysAdmin, err = loader.NeedsSysAdmin(s.Policy.Method)
	return err
}

// listen takes over the socket of a service that was killed, but not of one that runs.
func listen(socket string) (listener *net.UnixListener, unlock func(), err error) {
	if most := len(unix.RawSockaddrUnix{}.Path) - 1; len(socket) > most {
		return nil, nil, fmt.Errorf("the socket's path has over %d bytes; choose a shorter one", most)
	}
	// Every user must be able to reach the socket, whatever the admin's umask.
	defer unix.Umask(unix.Umask(0))
	var lock *os.File
	if err = os.MkdirAll(filepath.Dir(socket), 0o755); err == nil {
		lock, err = os.OpenFile(socket+".lock", os.O_CREATE|os.O_RDONLY|unix.O_NOFOLLOW, 0o600)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give --socket a path that root can write", err)
	}
	unlock = func() { _ = lock.Close() }
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		unlock()
		return nil, nil, fmt.Errorf("another service is on %s; stop it, or choose another --socket", socket)
	}
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(socket) // Listening reports what is in the way.
	}
	if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket}); err != nil {
		unlock()
		return nil, nil, fmt.Errorf("%w; choose another --socket", err)
	}
	return listener, unlock, nil
}
