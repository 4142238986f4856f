package devfleet

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHelmOnThePathIsUsedIfItSuits(t *testing.T) {
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	for answer, suits := range map[string]bool{
		"printf v4.2.0": true, "printf v4.10.1+g1234567": true,
		"printf v4.1.9": false, "printf v3.19.0": false, "printf v5.0.0": false, "exit 1": false,
	} {
		t.Run(answer, func(t *testing.T) {
			path := bareMachine(t)
			t.Setenv("PATH", path+":/usr/bin:/bin")
			own := script(t, path, "helm", answer)
			script(t, path, "micromamba", `install -D /bin/true "$5/bin/helm"`)

			got, err := newCharts(root, io.Discard).helm()
			if err != nil {
				t.Fatal(err)
			}
			installed := strings.HasPrefix(got, os.Getenv("PENNANT_CACHE")+string(filepath.Separator))
			if suits && got != own || !suits && !installed {
				t.Errorf("took %s", got)
			}
		})
	}
}
