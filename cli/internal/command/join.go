package command

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/cli/internal/membership"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
)

type joinOptions struct {
	membership.Join
	managed            connection
	secretFile, caFile string
	wait               bool
}

func (s *session) join() *cobra.Command {
	command := &cobra.Command{
		Use:   "join",
		Short: "Join a cluster to the hub, or renew its credential",
		Long: `Join a cluster to a standalone hub. The hub gets a namespace, a ManagedCluster and
an identity with the least rights that the agents need. The cluster gets the
Secret that the pennant-agent chart mounts.

It is safe to repeat. Where cluster-identity does not renew the credential,
repeating it does: one with less than a third of --lifetime left is replaced.
To join from the cluster's side, see "kubectl pennant token create".`,
		Example: `  kubectl pennant join edge1 --context hub --managed-context edge1 --labels env=prod
  kubectl pennant join edge2 --secret-file edge2.yaml`,
	}
	scope, out, limit := s.target(command, aCluster), outputFlag(command, "json", "yaml"), timeoutFlag(command, 5*time.Minute)
	var o joinOptions
	flags := command.Flags()
	flags.StringVar(&o.managed.overrides.CurrentContext, "managed-context", "", "the kubeconfig context of the cluster to join")
	flags.StringVar(&o.managed.kubeconfig, "managed-kubeconfig", "", "the kubeconfig file of the cluster to join")
	flags.StringVar(&o.secretFile, "secret-file", "", "write the Secret to this file, or with - to standard output, and not to the cluster")
	flags.StringVarP(&o.Namespace, "namespace", "n", "pennant", "the namespace of the agents on the cluster")
	flags.StringToStringVar(&o.Labels, "labels", nil, "labels to give the cluster, such as env=prod,region=eu")
	addressFlags(command, &o.Address, &o.caFile)
	flags.DurationVar(&o.Lifetime, "lifetime", 365*24*time.Hour, "how long a new credential lasts")
	flags.BoolVar(&o.Rotate, "rotate", false, "revoke every earlier credential of the cluster, and issue a new one")
	flags.BoolVar(&o.DryRun, "dry-run", false, "say what would change, and change nothing")
	flags.BoolVar(&o.wait, "wait", false, "wait until the cluster's agents report to the hub")
	flags.Lookup("labels").DefValue = ""
	completeFlag(command, "managed-context", func() []string { return s.managed(o.managed).contexts() })

	command.RunE = func(command *cobra.Command, _ []string) error {
		o.Cluster = scope.Cluster
		if err := o.validate(out); err != nil {
			return usageError(command, err)
		}
		return limit.within(command.Context(), func(ctx context.Context) error { return s.runJoin(ctx, o, out) })
	}
	return command
}

// managed looks for a context in the hub's kubeconfig, unless it has a file of its own.
func (s *session) managed(c connection) *connection {
	c.kubeconfig = cmp.Or(c.kubeconfig, s.connection.kubeconfig)
	return &c
}

func (o *joinOptions) validate(out *output) error {
	direct := o.managed.kubeconfig != "" || o.managed.overrides.CurrentContext != ""
	switch badLabels := metavalidation.ValidateLabels(o.Labels, field.NewPath("--labels")); {
	case direct == (o.secretFile != ""):
		return errors.New("say where the credential goes: either --managed-context or --managed-kubeconfig, or else --secret-file")
	case o.secretFile == "-" && out.machine():
		return errors.New("--secret-file - and --output cannot share standard output")
	case len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return fmt.Errorf("--namespace %q is not the name of a namespace", o.Namespace)
	case len(badLabels) > 0:
		return badLabels[0]
	case o.Lifetime < credential.ShortestLifetime:
		return fmt.Errorf("--lifetime must be at least %s", credential.ShortestLifetime)
	}
	return readAddress(&o.Address, o.caFile)
}

func addressFlags(command *cobra.Command, address *membership.Address, caFile *string) {
	command.Flags().StringVar(&address.Server, "hub-server", "", "the hub's address for the agents, if not the one in your kubeconfig")
	command.Flags().StringVar(caFile, "hub-ca-file", "", "the hub's CA certificate for the agents, if not the one in your kubeconfig")
}

// readAddress checks those flags, and reads the CA into address.
func readAddress(address *membership.Address, caFile string) (err error) {
	if server, err := url.Parse(address.Server); address.Server != "" && (err != nil || server.Scheme != "https" || server.Host == "") {
		return errors.New("--hub-server must be a URL that starts with https://")
	}
	if caFile == "" {
		return nil
	}
	if address.CA, err = os.ReadFile(caFile); err == nil && !x509.NewCertPool().AppendCertsFromPEM(address.CA) {
		return fmt.Errorf("--hub-ca-file %s holds no PEM certificate", caFile)
	}
	return err
}

func (s *session) runJoin(ctx context.Context, o joinOptions, out *output) (err error) {
	if o.Hub, err = s.connect(); err != nil {
		return err
	}
	narrator := s.out
	switch o.secretFile {
	case "":
		config, err := s.managed(o.managed).config()
		if err == nil {
			o.Managed, err = coreclient.NewForConfig(config)
		}
		if err != nil {
			return fmt.Errorf("for the managed cluster: %w", err)
		}
	case "-":
		narrator, o.Deliver = s.errOut, func(secret *corev1.Secret) error { return cmp.Or(s.out.YAML(secret), s.out.Err()) }
	default:
		// Before anything is revoked, find out whether the file can be written.
		draft, err := os.CreateTemp(filepath.Dir(o.secretFile), ".pennant-*")
		if err != nil {
			return fmt.Errorf("--secret-file %s: %w", o.secretFile, errors.Unwrap(err))
		}
		defer os.Remove(draft.Name())
		defer draft.Close()
		o.Deliver = func(secret *corev1.Secret) error {
			file := screen.New(draft)
			if err := cmp.Or(file.YAML(secret), file.Err(), draft.Close()); err != nil {
				return err
			}
			return os.Rename(draft.Name(), o.secretFile)
		}
	}
	joined, err := o.Run(ctx)
	if err != nil {
		return err
	}
	s.warn(joined.Warnings)
	if !out.machine() {
		narrator.Print(o.draw(joined))
	}
	if o.wait && !o.DryRun && !joined.Available {
		err = membership.AwaitAvailable(ctx, o.Hub, o.Cluster)
		if joined.Available = err == nil; joined.Available && !out.machine() {
			narrator.Say(screen.Good, screen.Plain.Textf(" %s is available.", o.Cluster))
		}
	}
	return cmp.Or(out.print(s.out, joined, func() *screen.Page { return &screen.Page{} }), err)
}

func (o joinOptions) draw(joined membership.Joined) *screen.Page {
	page := &screen.Page{}
	for _, side := range []struct {
		title   string
		changes []enroll.Change
	}{{"On the hub", joined.Hub}, {"On " + o.Cluster, joined.Managed}} {
		var rows [][]screen.Span
		for _, change := range side.changes {
			style := screen.Green
			if change.Action == enroll.Unchanged {
				style = screen.Faint
			}
			rows = append(rows, []screen.Span{style.Text(string(change.Action)), screen.Plain.Text(change.Kind + " " + path.Join(change.Namespace, change.Name))})
		}
		if len(rows) > 0 {
			page.Heading(side.title)
			page.Table(2, rows)
		}
	}
	page.Gap()
	if o.DryRun {
		page.Prose(screen.Plain.Text("This was a dry run: nothing has changed."))
		return page
	}
	outcome := "keeps its credential"
	if o.Rotate {
		outcome = "has lost its earlier credentials for a new one"
	} else if joined.Credential.Issued {
		outcome = "has a new credential"
	}
	page.Prose(screen.Good, screen.Space(1), screen.Plain.Textf("%s has joined, and %s.", o.Cluster, outcome))
	renewal := "To renew it, run join again."
	if joined.Credential.Renewing {
		renewal = "The cluster renews it by itself."
	}
	page.Prose(screen.Space(2), screen.Plain.Textf("That expires on %s UTC. %s", joined.Credential.Expires.Format("2006-01-02 at 15:04"), renewal))
	if o.secretFile != "" && o.secretFile != "-" {
		page.Gap()
		page.Prose(screen.Plain.Textf("%s holds that credential. On %s, apply it and then delete it:", o.secretFile, o.Cluster))
		page.Suggest("kubectl create namespace " + o.Namespace)
		page.Suggest(screen.Command("kubectl", "apply", "--server-side", "-f", o.secretFile))
	}
	if !joined.Available {
		page.Gap()
		page.Prose(screen.Plain.Text("It turns available once its agents run. To install them:"))
		page.Suggest(strings.TrimSpace("helm upgrade --install pennant-agent dist/charts/pennant-agent-*.tgz "+o.helmTarget()) + ` \`)
		page.Suggest(fmt.Sprintf("  -n %s --set global.mode=standalone,global.clusterName=%s", o.Namespace, o.Cluster))
	}
	return page
}

func (o joinOptions) helmTarget() string {
	var args []string
	if o.managed.kubeconfig != "" {
		args = append(args, "--kubeconfig", o.managed.kubeconfig)
	}
	if name := o.managed.overrides.CurrentContext; name != "" {
		args = append(args, "--kube-context", name)
	}
	return screen.Command(args...)
}
