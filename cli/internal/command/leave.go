package command

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"pennant.dev/pennant/cli/internal/membership"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
)

// consent is the flags of a command that says what it will do, and asks first.
type consent struct {
	yes, dryRun bool
	limit       *timeout
}

func consentFlags(command *cobra.Command) *consent {
	c := &consent{limit: timeoutFlag(command, 5*time.Minute)}
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would happen, and change nothing")
	return c
}

// carryOut shows a plan and, with consent, runs it.
func (s *session) carryOut(ctx context.Context, c *consent, plan *screen.Page, run func(context.Context, func(string)) error) error {
	if c.dryRun {
		s.out.Print(plan)
		return nil
	}
	plan.Gap()
	s.out.Print(plan)
	if !c.yes {
		if err := s.confirm(ctx); err != nil {
			return err
		}
	}
	return c.limit.within(ctx, func(ctx context.Context) error {
		return run(ctx, func(step string) { s.out.Say(screen.Good, screen.Space(1), screen.Plain.Text(step)) })
	})
}

func (s *session) confirm(ctx context.Context) error {
	if !term.IsTerminal(int(s.in.Fd())) {
		return errors.New("nothing has changed: there is no terminal to ask on, so pass --yes to go ahead")
	}
	s.errOut.Ask("Go ahead? [y/N]")
	reply := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.in).ReadString('\n') // The end of input is a no.
		reply <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-reply:
		if line == "y" || line == "yes" {
			return nil
		}
		s.out.Say(screen.Plain.Text("Nothing has changed."))
		return errNo
	}
}

func (s *session) unjoin() *cobra.Command {
	command := &cobra.Command{
		Use:   "unjoin",
		Short: "Take a cluster out of the fleet, and revoke its credentials",
		Long: `Take a cluster out of the fleet, and revoke its credentials. It first says what
will happen to the cluster's add-ons, and asks.

A cluster that is available removes them, with their pre-delete hooks. To keep
them running there, detach the cluster first. One that is gone is not waited for.`,
		Example: `  kubectl pennant unjoin edge1
  kubectl pennant unjoin edge1 --abandon --yes`,
	}
	scope, c := s.target(command, aCluster), consentFlags(command)
	abandon := command.Flags().Bool("abandon", false, "revoke at once and leave the cluster as it is, as if it were gone")
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		plan, err := membership.PlanUnjoin(command.Context(), h, scope.Cluster, *abandon)
		if err != nil {
			return err
		}
		if plan == nil {
			s.out.Say(screen.Plain.Textf("The hub has no cluster %q, so there is nothing to do.", scope.Cluster))
			return nil
		}
		return s.carryOut(command.Context(), c, drawUnjoin(plan), plan.Run)
	}
	return command
}

func drawUnjoin(plan *membership.Unjoin) *screen.Page {
	page := &screen.Page{}
	switch {
	case len(plan.AddOns)+len(plan.Works) == 0:
		page.Heading(plan.Cluster + " has no add-ons or works.")
	case !plan.Abandon:
		page.Heading("These will be DELETED from " + plan.Cluster + ":")
		drawDeliveries(page, plan.Deliveries, "its pre-delete hooks run first")
		page.Prose(screen.Plain.Textf("To keep them running, first run \"kubectl pennant detach %s\".", plan.Cluster))
	default:
		if !plan.Available {
			page.Heading(plan.Cluster + " is not available, so nothing can be removed from it.")
		}
		page.Heading("These will be forgotten by the hub, and left as they are on " + plan.Cluster + ":")
		drawDeliveries(page, plan.Deliveries, "its pre-delete hooks do not run")
		page.Prose(screen.Plain.Text("They stay there for as long as its AppliedManifestWorks do."))
	}
	for _, addon := range plan.AddOns {
		if host := addon.Host(); host != "" {
			page.Item(screen.Warning, screen.Plain.Textf("What %s runs on its hosting cluster, %s, will be deleted.", addon.Name, host))
		}
	}
	for _, guest := range plan.Hosted {
		page.Item(screen.Warning, screen.Plain.Textf("%s will lose its hosting cluster, and its objects there are left behind.", guest.Name))
	}
	page.Gap()
	page.Prose(screen.Plain.Textf("The cluster's credentials will be revoked, and its ManagedCluster deleted. The hub keeps namespace %s, which may hold your configs.", plan.Cluster))
	return page
}

func drawDeliveries(page *screen.Page, deliveries membership.Deliveries, hooks string) {
	var rows [][]screen.Span
	add := func(kind string, all []membership.Delivery) {
		for _, h := range all {
			detail := screen.Count(h.Objects, "object")
			if h.Hooks {
				detail += "; " + hooks
			}
			rows = append(rows, []screen.Span{screen.Faint.Text(kind), screen.Plain.Text(h.Name), screen.Plain.Text(detail)})
		}
	}
	add("add-on", deliveries.AddOns)
	add("work", deliveries.Works)
	page.Table(2, rows)
}

func (s *session) detach() *cobra.Command {
	command := &cobra.Command{
		Use:   "detach",
		Short: "Hand an add-on's objects, or all of a cluster's, back to their owner",
		Long: `Hand an add-on's objects, or all of a cluster's, back to the cluster's owner.

The hub forgets them, and they keep running: no hook runs, no pod restarts, and
nothing is garbage-collected later. The cluster has to be available.`,
		Example: `  kubectl pennant detach edge1/hello
  kubectl pennant detach edge1 && kubectl pennant unjoin edge1`,
	}
	scope, c := s.target(command, clusterOrAddOn), consentFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		plan, err := membership.PlanDetach(command.Context(), h, scope.Cluster, scope.AddOn)
		if err != nil {
			return err
		}
		return s.carryOut(command.Context(), c, drawDetach(plan), plan.Run)
	}
	return command
}

func drawDetach(plan *membership.Detach) *screen.Page {
	page := &screen.Page{}
	if len(plan.AddOns)+len(plan.Works) == 0 {
		page.Heading(plan.Cluster + " has no add-ons or works.")
	} else {
		page.Heading("These will be forgotten by the hub, and keep running on " + plan.Cluster + ":")
		drawDeliveries(page, plan.Deliveries, "its pre-delete hooks do not run")
	}
	for _, guest := range plan.Hosted {
		page.Item(screen.Bullet, screen.Plain.Textf("%s is only hosted here, and stays attached.", guest.Name))
	}
	what := "any add-on"
	if plan.AddOn != "" {
		what = plan.AddOn
	}
	page.Gap()
	page.Prose(screen.Plain.Textf("No cluster selector will install %s there while the ManagedCluster's annotation %s says so.", what, api.DetachedAnnotation))
	return page
}
