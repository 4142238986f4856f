// Command cluster-identity joins a managed cluster to a standalone hub, renews the hub
// credentials of its agents and add-ons, and reports its claims and capacity.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/services/cluster-identity/internal/addons"
	"pennant.dev/pennant/services/cluster-identity/internal/facts"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
	"pennant.dev/pennant/services/cluster-identity/internal/renew"
	"pennant.dev/pennant/services/cluster-identity/internal/schedule"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

func main() {
	var (
		names     wallet.Names
		renewal   schedule.Policy
		maxClaims int
	)
	app.Main(app.Definition{
		Name:    "cluster-identity",
		Summary: "Joins a standalone hub, renews this cluster's and its add-ons' credentials, and reports its claims.",
		Role:    app.Enroller,
		Workers: 2,
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&names.Agents, "hub-kubeconfig-secret", credential.AgentsSecret, "The Secret in this service's namespace that the agents mount")
			flags.StringVar(&names.JoinToken, "join-token-secret", credential.JoinTokenSecret, `The Secret there whose key "token" holds a join token`)
			flags.Float64Var(&renewal.Fraction, "renew-at", 0.5, "The part of a credential's real lifetime after which it is renewed")
			flags.DurationVar(&renewal.MaxAge, "max-age", 0, "Renew a credential at this age, if that is sooner")
			flags.IntVar(&maxClaims, "max-claims", 100, "How many claims to report, besides the reserved ones")
		},
		Validate: func(mode app.Mode) error {
			switch {
			case mode != app.Standalone:
				return errors.New("--mode must be standalone: beside stock OCM, its own agent registers the cluster")
			case !(renewal.Fraction >= 0.01 && renewal.Fraction <= 0.8): // Also refuses NaN.
				return errors.New("--renew-at must be between 0.01 and 0.8, which leaves the kubelet time to update the mounted Secrets")
			case renewal.MaxAge != 0 && renewal.MaxAge < time.Second:
				return errors.New("--max-age must be at least 1s")
			case maxClaims < 0:
				return errors.New("--max-claims must not be negative")
			}
			return nil
		},
		Setup: func(_ context.Context, svc *app.Service) error {
			w := wallet.Watch(svc, names)
			link := hublink.New(svc, w)
			renew.Setup(svc, w, link, renewal)
			addons.Setup(svc, w, link, renewal)
			facts.Setup(svc, w, link, maxClaims)
			return nil
		},
	})
}
