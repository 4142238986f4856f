package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// state is the folder of a running fleet. Its owner holds a lock there, and the
// kernel tells who that is: unlike a PID file, the answer is never stale.
type state struct {
	dir   string
	lock  *os.File
	links []string
}

const lockName = "devfleet.lock"

func lockState(dir string) (*state, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	switch err := syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); {
	case errors.Is(err, syscall.EAGAIN):
		return nil, fmt.Errorf("a fleet is already running, with its kubeconfigs in %s; \"make down\" stops it", dir)
	case err != nil:
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return &state{dir: dir, lock: lock}, nil
}

// stateOwner returns the process that has claimed dir, or 0.
func stateOwner(dir string) (int, error) {
	lock, err := os.Open(filepath.Join(dir, lockName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	held := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(lock.Fd(), syscall.F_GETLK, &held); err != nil || held.Type == syscall.F_UNLCK {
		return 0, err
	}
	return int(held.Pid), nil
}

// link adds a symbolic link. It replaces one that a killed fleet left, but
// never a file.
func (s *state) link(name, target string) (string, error) {
	path := filepath.Join(s.dir, name)
	if _, err := os.Readlink(path); err == nil {
		_ = os.Remove(path) // Symlink reports a failure.
	}
	if err := os.Symlink(target, path); err != nil {
		return "", err
	}
	s.links = append(s.links, path)
	return path, nil
}

// release removes what the fleet put in the folder, and the folder if that
// leaves it empty.
func (s *state) release() {
	for _, path := range append(s.links, s.lock.Name(), s.dir) {
		_ = os.Remove(path)
	}
	_ = s.lock.Close()
}
