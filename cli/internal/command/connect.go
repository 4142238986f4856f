package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/version"
)

// connection is a choice of cluster, made as kubectl makes it.
type connection struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (c *connection) bind(root *cobra.Command) {
	flags, names := root.PersistentFlags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.LongName = "" // On the hub, a namespace is a cluster.
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.CurrentContext.Description = "the kubeconfig context of the hub"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != clientcmd.FlagContext })
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "the kubeconfig file of the hub")
	completeFlag(root, clientcmd.FlagContext, c.contexts)
}

func (c *connection) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

func (c *connection) config() (*rest.Config, error) {
	config, err := c.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, "kubectl-pennant/"+version.Version, rest.NoWarnings{}
	return config, nil
}

func (c *connection) contexts() []string {
	config, _ := c.loader().RawConfig() // Completion has nowhere to report an error.
	return slices.Sorted(maps.Keys(config.Contexts))
}

// context names the one in use, or is "" if there is none or --server has taken its place.
func (c *connection) context() string {
	config, err := c.loader().RawConfig()
	if err != nil || c.overrides.ClusterInfo.Server != "" {
		return ""
	}
	return cmp.Or(c.overrides.CurrentContext, config.CurrentContext)
}

func (s *session) connect() (*hub.Hub, error) {
	config, err := s.connection.config()
	if err == nil {
		s.hub, err = hub.New(config)
	}
	return s.hub, err
}
