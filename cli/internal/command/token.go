package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"pennant.dev/pennant/cli/internal/membership"
	"pennant.dev/pennant/cli/internal/screen"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
)

// The limits of the JoinToken CRD.
const (
	maxTokenLifetime = 30 * 24 * time.Hour
	maxTokenUses     = 1000
)

func (s *session) token() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the tokens with which clusters join",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(s.tokenCreate(), s.tokenList(), s.tokenRevoke())
	return command
}

func (s *session) tokens() (membership.Tokens, error) {
	h, err := s.connect()
	if err != nil {
		return membership.Tokens{}, err
	}
	return membership.TokensOf(h)
}

func (s *session) tokenCreate() *cobra.Command {
	command := &cobra.Command{
		Use:   "create",
		Short: "Print a token with which a cluster joins by itself",
		Long: `Print a short-lived token with which a cluster joins by itself. It holds the hub's
address and CA. Standard output gets the token alone, and it cannot be shown again.`,
		Example: `  kubectl pennant token create --labels env=prod >token
  kubectl pennant token create --uses 50 --ttl 8h --accept >token`,
		Args: cobra.NoArgs,
	}
	out, limit := outputFlag(command, "json", "yaml"), timeoutFlag(command, 30*time.Second)
	var (
		spec    identity.JoinTokenSpec
		ttl     time.Duration
		address membership.Address
		caFile  string
	)
	flags := command.Flags()
	flags.DurationVar(&ttl, "ttl", time.Hour, "how long the token can be used")
	flags.Int32Var(&spec.Uses, "uses", 1, "how many clusters may join with it")
	flags.StringToStringVar(&spec.Labels, "labels", nil, "labels to give those clusters, such as env=prod,region=eu")
	flags.BoolVar(&spec.Accept, "accept", false, `accept them at once, with no "kubectl pennant accept"`)
	flags.StringVar(&spec.Cluster, "cluster", "", "the only name that it can claim, which may be that of a revoked cluster")
	flags.Lookup("labels").DefValue = ""
	addressFlags(command, &address, &caFile)

	command.RunE = func(command *cobra.Command, _ []string) error {
		spec.LifetimeSeconds = int64(ttl.Seconds())
		if err := errors.Join(validateToken(spec, ttl), readAddress(&address, caFile)); err != nil {
			return usageError(command, err)
		}
		tokens, err := s.tokens()
		if err != nil {
			return err
		}
		return limit.within(command.Context(), func(ctx context.Context) error {
			created, err := tokens.Create(ctx, spec, address)
			if err != nil {
				return err
			}
			if s.warn(created.Warnings); out.machine() {
				return out.print(s.out, created, nil)
			}
			if _, err := fmt.Fprintln(command.OutOrStdout(), created.Text); err != nil { // A page would wrap it.
				return err
			}
			s.errOut.Print(drawCreated(created.Token))
			return nil
		})
	}
	return command
}

func validateToken(spec identity.JoinTokenSpec, ttl time.Duration) error {
	switch badLabels := metavalidation.ValidateLabels(spec.Labels, field.NewPath("--labels")); {
	case ttl < time.Second || ttl > maxTokenLifetime:
		return fmt.Errorf("--ttl must be between 1s and %.0fh", maxTokenLifetime.Hours())
	case spec.Uses < 1 || spec.Uses > maxTokenUses:
		return fmt.Errorf("--uses must be between 1 and %d", maxTokenUses)
	case spec.Cluster != "" && len(validation.IsDNS1123Label(spec.Cluster)) > 0:
		return fmt.Errorf("--cluster cannot be %q: use up to 63 lower-case letters, digits and dashes", spec.Cluster)
	case spec.Cluster != "" && spec.Uses > 1:
		return errors.New("--cluster names one cluster, so --uses does not apply")
	case len(badLabels) > 0:
		return badLabels[0]
	}
	return nil
}

func drawCreated(token membership.Token) *screen.Page {
	page, name := &screen.Page{}, cmp.Or(token.Cluster, "NAME")
	page.Prose(screen.Good, screen.Space(1), screen.Plain.Textf("The token %s admits %s until %s UTC. With it in the file \"token\", run on the cluster:",
		token.Name, screen.Count(int(token.Uses), "cluster"), token.Expires.Format("2006-01-02 at 15:04")))
	page.Suggest(`helm upgrade --install pennant-agent dist/charts/pennant-agent-*.tgz -n pennant --create-namespace \`)
	page.Suggest("  --set global.mode=standalone,global.clusterName=" + name + " --set-file cluster-identity.joinToken=token")
	if !token.Accept {
		page.Prose(screen.Plain.Text("Then, on the hub:"))
		page.Suggest("kubectl pennant accept " + name)
	}
	return page
}

func (s *session) tokenList() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the join tokens, and who has used them", Args: cobra.NoArgs}
	out := outputFlag(command, "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		tokens, err := s.tokens()
		if err != nil {
			return err
		}
		list, err := tokens.List(command.Context())
		if err != nil {
			return err
		}
		return out.print(s.out, map[string][]membership.Token{"tokens": list}, func() *screen.Page { return drawTokens(list) })
	}
	return command
}

func drawTokens(tokens []membership.Token) *screen.Page {
	page := &screen.Page{}
	if len(tokens) == 0 {
		page.Prose(screen.Plain.Text("The hub has no join tokens."))
		return page
	}
	row := func(style screen.Style, cells ...string) (spans []screen.Span) {
		for _, cell := range cells {
			spans = append(spans, style.Text(cmp.Or(cell, "-")))
		}
		return spans
	}
	rows := [][]screen.Span{row(screen.Faint, "NAME", "STATE", "EXPIRES (UTC)", "USED", "ACCEPTS", "FOR", "LABELS", "JOINED")}
	for _, t := range tokens {
		rows = append(rows, row(screen.Plain, t.Name, t.State, t.Expires.Format("2006-01-02 15:04"), fmt.Sprintf("%d/%d", len(t.Joined), t.Uses),
			strconv.FormatBool(t.Accept), t.Cluster, labels.Set(t.Labels).String(), screen.Some(t.Joined, 3)))
	}
	page.Table(0, rows)
	return page
}

func (s *session) tokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Revoke a join token. Clusters that have joined with it stay",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			tokens, err := s.tokens()
			if err != nil {
				return err
			}
			token, err := tokens.Revoke(command.Context(), args[0])
			if err != nil {
				return err
			}
			s.out.Say(screen.Good, screen.Plain.Textf(" The token %s is revoked.", token.Name))
			if len(token.Joined) > 0 {
				s.out.Say(screen.Plain.Textf(`These have joined with it, and stay until you run "kubectl pennant revoke" for each: %s`, strings.Join(token.Joined, ", ")))
			}
			return nil
		},
	}
}
