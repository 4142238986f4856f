package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"pennant.dev/pennant/libs/version"
)

// Mode says whether stock OCM runs too. Setup turns it into plain options.
type Mode string

// The modes. A Member service has neither.
const (
	Standalone Mode = "standalone"
	BesideOCM  Mode = "beside-ocm"
)

// errAnswered means that the flags asked for text, which has been printed.
var errAnswered = errors.New("answered")

type options struct {
	kubeconfig, hubKubeconfig, managedKubeconfig string

	namespace, clusterName string
	mode                   Mode
	httpAddress            string
	profiling              bool
	workers                int
	qps                    float32
	burst                  int
	logLevel               slog.Level
	logFormat              string
}

func parseFlags(definition Definition, args []string, out io.Writer) (*options, error) {
	o := &options{}
	flags := pflag.NewFlagSet(definition.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	o.bind(flags, definition)
	help := flags.BoolP("help", "h", false, "Print this help")
	showVersion := flags.Bool("version", false, "Print the version")

	switch err := flags.Parse(args); {
	case err != nil:
		return nil, err
	case *help:
		fmt.Fprintf(out, "%s\n\nUsage:\n  %s [flags]\n\nFlags:\n%s", definition.Summary, definition.Name, flags.FlagUsagesWrapped(110))
		return nil, errAnswered
	case *showVersion:
		fmt.Fprintln(out, definition.Name, version.Version)
		return nil, errAnswered
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: all settings are flags", flags.Arg(0))
	}
	return o, o.validate(definition)
}

func (o *options) bind(flags *pflag.FlagSet, definition Definition) {
	if definition.Role != Member {
		flags.StringVar((*string)(&o.mode), "mode", "", "standalone, or beside-ocm where stock OCM runs too (required)")
	}
	if definition.Role.forCluster() {
		flags.StringVar(&o.clusterName, "cluster-name", "", "The managed cluster's name on the hub (required)")
		if definition.Role == Agent {
			flags.StringVar(&o.hubKubeconfig, "hub-kubeconfig", "", "Kubeconfig file for the hub (required)")
		}
		flags.StringVar(&o.managedKubeconfig, "managed-kubeconfig", "", "Kubeconfig file for the managed cluster, when running outside it")
	}
	if definition.Flags != nil {
		definition.Flags(flags)
	}
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "Kubeconfig file for the cluster where this runs (default: the pod's service account)")
	flags.StringVar(&o.namespace, "namespace", "", "This service's own namespace (default: the pod's, else the kubeconfig's)")
	flags.StringVar(&o.httpAddress, "http-address", ":8080", "Address for /metrics, /healthz and /readyz")
	flags.BoolVar(&o.profiling, "profiling", false, "Also serve /debug/pprof/ there, to anyone who can reach it")
	flags.IntVar(&o.workers, "workers", cmp.Or(definition.Workers, 8), "Reconciles that each controller runs at once")
	flags.Float32Var(&o.qps, "kube-api-qps", 0, "Requests a second to each API server (default: no limit)")
	flags.IntVar(&o.burst, "kube-api-burst", 0, "Requests allowed in a burst (default: twice --kube-api-qps)")
	flags.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "The least `level` to log: debug, info, warn or error")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
}

func (o *options) validate(definition Definition) error {
	if definition.Role != Member && o.mode != Standalone && o.mode != BesideOCM {
		problem := "is required"
		if o.mode != "" {
			problem = fmt.Sprintf("cannot be %q", o.mode)
		}
		return fmt.Errorf("--mode %s: use standalone, or beside-ocm where stock OCM runs too", problem)
	}
	if definition.Validate != nil {
		if err := definition.Validate(o.mode); err != nil {
			return err
		}
	}
	switch agent := definition.Role.forCluster(); {
	case agent && o.clusterName == "":
		return errors.New("--cluster-name is required: give the name of this cluster's ManagedCluster")
	case agent && len(validation.IsDNS1123Label(o.clusterName)) > 0:
		return fmt.Errorf("--cluster-name cannot be %q: use up to 63 lower-case letters, digits and dashes", o.clusterName)
	case definition.Role == Agent && o.hubKubeconfig == "":
		return errors.New("--hub-kubeconfig is required: name a kubeconfig file for the hub")
	case o.namespace != "" && len(validation.IsDNS1123Label(o.namespace)) > 0:
		return fmt.Errorf("--namespace cannot be %q: use up to 63 lower-case letters, digits and dashes", o.namespace)
	case o.workers < 1:
		return errors.New("--workers must be at least 1")
	case o.qps < 0 || o.burst < 0:
		return errors.New("--kube-api-qps and --kube-api-burst cannot be negative: leave them out for no limit")
	case o.logFormat != "text" && o.logFormat != "json":
		return fmt.Errorf("--log-format cannot be %q: use text or json", o.logFormat)
	}
	return nil
}

func (o *options) logHandler(out io.Writer) slog.Handler {
	settings := &slog.HandlerOptions{Level: o.logLevel}
	if o.logFormat == "json" {
		return slog.NewJSONHandler(out, settings)
	}
	return slog.NewTextHandler(out, settings)
}
