// Package guides_test follows the tutorial and the guides as their reader would, with
// the real kubectl and helm on a local fleet. It runs each command of a console block,
// and compares its exit code and its output with the page.
package guides_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var (
	// Each of these guides touches only an add-on of its own.
	sideBySide = []string{
		"ship-a-chart", "move-a-helm-release-in", "set-values-by-environment", "roll-out-safely", "find-out-why", "write-a-template",
	}
	// These change what the hub allows.
	oneByOne = []string{"back-up-and-restore", "share-a-hub", "join-clusters"}
)

func TestTutorialAndGuides(t *testing.T) {
	t.Parallel()
	r, tutorial := newReader(t), stepsOf(t, "docs/tutorial.md")
	end := slices.IndexFunc(tutorial, func(s step) bool { return s.command == "make down" })
	if end < 0 {
		t.Fatal("the tutorial leaves its fleet running")
	}
	r.follow(t, tutorial[:end])

	followGuide := func(t *testing.T) {
		own := r
		own.follow(t, stepsOf(t, "docs/guides/"+path.Base(t.Name())+".md"))
	}
	t.Run("side by side", func(t *testing.T) {
		for _, guide := range sideBySide {
			t.Run(guide, func(t *testing.T) {
				t.Parallel()
				followGuide(t)
			})
		}
	})
	for _, guide := range oneByOne {
		t.Run(guide, followGuide)
	}
	r.follow(t, tutorial[end:])
}

var pluginCall = regexp.MustCompile(`(?m)^\s*kubectl pennant ([^#>|&;\n]*)`)

// A block of sh is for real clusters, so it is not run.
func TestOtherCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	plugin, err := harness.Fleet(t).Binary("kubectl-pennant")
	harness.Check(t, err)
	pages, err := fs.Glob(os.DirFS(harness.Fleet(t).Root), "docs/guides/*.md")
	harness.Check(t, err)
	checked := 0
	for _, page := range append(pages, "README.md") {
		for _, block := range blocks(t, page) {
			if block[0] != "sh" {
				continue
			}
			for _, call := range pluginCall.FindAllStringSubmatch(continued.ReplaceAllString(block[1], ""), -1) {
				checked++
				// With --help, the plugin reads its command line and does nothing else.
				if output, err := exec.Command(plugin, append(strings.Fields(call[1]), "--help")...).CombinedOutput(); err != nil {
					t.Errorf("%s: kubectl pennant %s: %s", page, call[1], output)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no command")
	}
}
