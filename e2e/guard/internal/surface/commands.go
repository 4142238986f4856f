package surface

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

const plugin = "kubectl-pennant"

// flagLine matches a flag in pflag's help: its shorthand, its name, and the word
// for its value, which a switch lacks.
var flagLine = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w-]+)( \S)?`)

// commandLines asks the built programs for their commands and flags.
func commandLines(c *Checkout) (names, error) {
	services, err := os.ReadDir(filepath.Join(c.root, "services"))
	if err != nil {
		return nil, err
	}
	found := names{}
	for _, service := range services {
		if err := c.addFlags(found, []string{service.Name()}); err != nil {
			return nil, err
		}
	}
	c.addConnectionFlags(found)
	return found, c.addCommand(found, []string{plugin})
}

func (c *Checkout) addFlags(found names, command []string) error {
	help, err := c.run(slices.Concat(command, []string{"--help"}))
	line := strings.Join(command, " ")
	found[line] = true
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, value := match[1], match[2], ""
		if match[3] != "" {
			value = " VALUE"
		}
		found[line+" --"+name+value] = true
		if shorthand != "" {
			found[line+" -"+shorthand+" for --"+name] = true
		}
	}
	return err
}

// addCommand adds one of the plugin's commands, and those below it.
func (c *Checkout) addCommand(found names, command []string) error {
	if err := c.addFlags(found, command); err != nil {
		return err
	}
	if line := strings.Join(command, " ") + " --output "; found[line+"VALUE"] {
		formats, err := c.complete(slices.Concat(command[1:], []string{"--output"}))
		if err != nil {
			return err
		}
		for _, format := range formats {
			found[line+format] = true
		}
	}
	below, err := c.complete(slices.Concat([]string{"help"}, command[1:]))
	for _, name := range below {
		if err == nil {
			err = c.addCommand(found, slices.Concat(command, []string{name}))
		}
	}
	return err
}

// addConnectionFlags tries kubectl's flags, which the plugin takes and its help
// leaves out.
func (c *Checkout) addConnectionFlags(found names) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&clientcmd.ConfigOverrides{}, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, err := c.run([]string{plugin, "--" + flag.Name + "=true", "--help"}); err == nil {
			found[plugin+" --"+flag.Name+" VALUE"] = true
		}
	})
}

// complete returns the words that a shell would offer after these.
func (c *Checkout) complete(words []string) (offered []string, err error) {
	output, err := c.run(slices.Concat([]string{plugin, "__complete"}, words, []string{""}))
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, ":") {
			offered = append(offered, strings.Fields(line)[0])
		}
	}
	return offered, err
}

func (c *Checkout) run(command []string) (string, error) {
	cmd := exec.Command(filepath.Join(c.root, "bin", command[0]), command[1:]...)
	cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(output), nil
}
