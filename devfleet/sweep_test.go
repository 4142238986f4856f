package devfleet

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyFoldersOfDeadFleetsAreSwept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var live Fleet
	if err := live.makeDir(); err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	dead, other := filepath.Join(os.TempDir(), dirPrefix+"dead"), filepath.Join(os.TempDir(), dirPrefix+"notes")
	for _, file := range []string{filepath.Join(dead, ownerLock), filepath.Join(other, "file")} {
		unlock, err := lock(file)
		if err != nil {
			t.Fatal(err)
		}
		unlock()
	}

	sweep()

	for dir, want := range map[string]bool{live.Dir: true, other: true, dead: false} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s exists: %t, want %t", dir, err == nil, want)
		}
	}
}
