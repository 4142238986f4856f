// Package command is the command line of kubectl pennant: flags, help, output
// formats and exit codes. What each command does is in a package of its own.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/version"
)

// The exit codes. Scripts depend on them.
const (
	exitOK          = 0
	exitNo          = 1 // The command worked, and its answer is no.
	exitError       = 2
	exitTimeout     = 3
	exitInterrupted = 130
)

var (
	// errNo ends a command that has already printed its answer.
	errNo      = errors.New("no")
	errTimeout = errors.New("timed out")
)

// session is one run of the program.
type session struct {
	in          *os.File
	out, errOut *screen.Screen
	connection  connection
	hub         *hub.Hub // Nil until a command has asked for it.
}

// Run executes the process's command line, and returns its exit code.
func Run(ctx context.Context) int {
	s := &session{in: os.Stdin, out: screen.New(os.Stdout), errOut: screen.New(os.Stderr)}
	err := s.root().ExecuteContext(ctx)
	if err == nil || errors.Is(err, errNo) {
		if s.out.Err() != nil {
			err = s.out.Err()
		}
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errNo):
		return exitNo
	case ctx.Err() != nil:
		if s.errOut.Terminal() {
			s.errOut.Say() // The prompt would follow the ^C.
		}
		return exitInterrupted
	case s.hub != nil && !errors.Is(err, errTimeout):
		err = s.hub.Explain(err)
	}
	s.errOut.Say(screen.Red.Text("error: "), screen.Plain.Text(err.Error()))
	if errors.Is(err, errTimeout) {
		return exitTimeout
	}
	return exitError
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-pennant",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pennant"},
		Short:       "See and steer the add-ons of a fleet of clusters",
		Long: `See and steer the add-ons of a fleet of clusters.

Every command talks to the hub: the current context, or the one that --context
names. kubectl's other connection flags, such as --as, work too.

Exit codes: 0 yes; 1 no (unhealthy, failed or different); 2 error; 3 timed out.`,
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageFunc(plainUsage(root.UsageFunc()))
	root.SetFlagErrorFunc(usageError)
	s.connection.bind(root)

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("See the fleet:", s.status(), s.why(), s.ui())
	group("Change an add-on:", s.add(), s.render(), s.diff(), s.rollout(), s.retry(), s.settle(), s.pause(), s.resume())
	group("Add and remove clusters:", s.token(), s.accept(), s.join(), s.revoke(), s.unjoin(), s.detach())
	return root
}

// plainUsage leaves out the "[=true|false]" that pflag puts after every switch.
func plainUsage(usage func(*cobra.Command) error) func(*cobra.Command) error {
	const clutter = "[=true|false]"
	return func(command *cobra.Command) error {
		out, text := command.OutOrStderr(), &strings.Builder{}
		command.SetOut(text)
		defer command.SetOut(out)
		if err := usage(command); err != nil {
			return err
		}
		_, err := io.WriteString(out, strings.ReplaceAll(text.String(), clutter, strings.Repeat(" ", len(clutter))))
		return err
	}
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w. See \"%s --help\"", err, command.CommandPath())
}

func (s *session) warn(warnings []string) {
	for _, warning := range warnings {
		s.errOut.Say(screen.Yellow.Text("Warning: "), screen.Plain.Text(warning))
	}
}

// answer turns a command's yes or no into its exit code.
func answer(yes bool) error {
	if yes {
		return nil
	}
	return errNo
}
