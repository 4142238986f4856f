// Command manual keeps the manual in step with the source. "manual generate" writes
// the generated parts of docs/reference, and "manual links" checks every link. Run
// it at the root of a checkout, after "make build".
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"pennant.dev/pennant/manual/internal/links"
	"pennant.dev/pennant/manual/internal/reference"
)

func main() {
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "generate":
		err = generate()
	case "links":
		err = checkLinks()
	default:
		err = errors.New("usage: manual generate | manual links")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate() error {
	pages, err := reference.Generate(reference.Checkout{Files: os.DirFS("."), Run: runBuilt})
	if err != nil {
		return err
	}
	for path, text := range pages {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func runBuilt(program string, args ...string) (string, error) {
	cmd := exec.Command("bin/"+program, args...)
	cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
	return output(cmd)
}

func checkLinks() error {
	listed, err := output(exec.Command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
	if err != nil {
		return err
	}
	return errors.Join(links.Check(os.DirFS("."), strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00"))...)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %s: %w", cmd, err)
	}
	return string(out), nil
}
