package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
)

// form is the shape of a command's one argument, as its help shows it.
type form string

const (
	aCluster       form = "CLUSTER"
	anAddOn        form = "ADDON"
	anyAddOn       form = "[ADDON]"
	both           form = "CLUSTER/ADDON"
	clusterOrAddOn form = "CLUSTER[/ADDON]"
	addOnAnywhere  form = "[CLUSTER/]ADDON"
)

const completionTimeout = 5 * time.Second

// target gives a command its argument, which is checked, completed, and parsed
// into the scope that it returns.
func (s *session) target(command *cobra.Command, f form) *fleet.Scope {
	scope := &fleet.Scope{}
	command.Use += " " + string(f)
	command.Args = func(command *cobra.Command, args []string) error {
		if err := f.parse(args, scope); err != nil {
			return usageError(command, err)
		}
		return nil
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return s.complete(command.Context(), f, typed)
	}
	return scope
}

func (f form) parse(args []string, scope *fleet.Scope) error {
	if len(args) == 0 && f == anyAddOn {
		return nil
	}
	if len(args) != 1 {
		return fmt.Errorf("expected one argument, %s, and got %d", f, len(args))
	}
	names := strings.Split(args[0], "/")
	switch {
	case len(names) == 2 && strings.Contains(string(f), "/"):
		scope.Cluster, scope.AddOn = names[0], names[1]
	case len(names) > 1 || f == both:
		return fmt.Errorf("expected %s, and got %q", f, args[0])
	case f == aCluster || f == clusterOrAddOn:
		scope.Cluster = names[0]
	default:
		scope.AddOn = names[0]
	}
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%q is not a name: one has lower-case letters, digits and '-'", name)
		}
	}
	if scope.Cluster != "" && scope.Selector != "" {
		return fmt.Errorf("%s names one cluster, so --selector does not apply", args[0])
	}
	return nil
}

// complete offers nothing if the hub fails, as a prompt has no room for an error.
func (s *session) complete(ctx context.Context, f form, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	h, err := s.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	offers, directive := sets.New[string](), cobra.ShellCompDirectiveNoFileComp
	offer := func(text string) {
		if strings.HasPrefix(text, typed) {
			offers.Insert(text)
		}
	}
	if cluster, _, slash := strings.Cut(typed, "/"); slash {
		addons, _ := hub.List[*hub.AddOn](ctx, h.AddOns(cluster), metav1.ListOptions{})
		for _, addon := range addons {
			offer(addon.Namespace + "/" + addon.Name)
		}
		return sets.List(offers), directive
	}
	if f == anAddOn || f == anyAddOn || f == addOnAnywhere {
		definitions, _ := hub.List[*hub.Definition](ctx, h.Definitions, metav1.ListOptions{})
		for _, definition := range definitions {
			offer(definition.Name)
		}
	}
	if f != anAddOn && f != anyAddOn && len(offers) == 0 {
		suffix := ""
		if f != aCluster {
			suffix, directive = "/", directive|cobra.ShellCompDirectiveNoSpace
		}
		clusters, _ := hub.List[*hub.Cluster](ctx, h.Clusters, metav1.ListOptions{})
		for _, cluster := range clusters {
			offer(cluster.Name + suffix)
		}
	}
	return sets.List(offers), directive
}

func completeFlag(command *cobra.Command, flag string, values func() []string) {
	// It fails only for a flag that does not exist.
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}))
}
