package devfleet

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	dirPrefix = "pennant-fleet-"
	ownerLock = "owner.lock"
)

// makeDir makes the fleet's folder, and holds a lock in it until Close.
func (f *Fleet) makeDir() (err error) {
	sweep()
	if f.Dir, err = os.MkdirTemp("", dirPrefix); err != nil {
		return err
	}
	f.onClose(func() { _ = os.RemoveAll(f.Dir) })
	// It is locked before it has its name, so that no sweep finds it free.
	path := filepath.Join(f.Dir, ownerLock)
	unlock, err := lock(path + ".new")
	if err != nil {
		return err
	}
	f.onClose(unlock)
	return os.Rename(path+".new", path)
}

// sweep removes the folders of this user's fleets that were killed before they
// could clean up, as by a test's panic.
func sweep() {
	locks, _ := filepath.Glob(filepath.Join(os.TempDir(), dirPrefix+"*", ownerLock))
	for _, path := range locks {
		dir := filepath.Dir(path)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.RemoveAll(dir)
		}
		_ = file.Close()
	}
}

// newDir makes a folder in Dir, numbered if the name has been used before.
func (f *Fleet) newDir(name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.names[name]++; f.names[name] > 1 {
		name = fmt.Sprintf("%s.%d", name, f.names[name])
	}
	dir := filepath.Join(f.Dir, name)
	return dir, os.Mkdir(dir, 0o700)
}

// lock waits for an exclusive lock on a file, which it creates.
func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return unlock, nil
}
