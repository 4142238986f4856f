// Command cluster-register admits clusters to a standalone hub, keeps their rights in
// step with their acceptance, and issues their and their add-ons' credentials.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/services/cluster-register/internal/hub"
	"pennant.dev/pennant/services/cluster-register/internal/join"
	"pennant.dev/pennant/services/cluster-register/internal/member"
)

func main() {
	var options member.Options
	app.Main(app.Definition{
		Name:    "cluster-register",
		Summary: "Admits clusters to a standalone hub, and issues and revokes their credentials.",
		Role:    app.Hub,
		Flags: func(flags *pflag.FlagSet) {
			flags.DurationVar(&options.Lifetime, "token-lifetime", 24*time.Hour, "How long a cluster's or an add-on's token lasts, unless the hub allows less")
			flags.BoolVar(&options.Recovery, "recovery", true, "Give each cluster a way back after its tokens have expired")
			flags.BoolVar(&options.Adopt, "adopt", true, "Let a cluster that \"kubectl pennant join\" joined begin to renew its own credential")
		},
		Validate: func(mode app.Mode) error {
			switch {
			case mode != app.Standalone:
				return errors.New("--mode must be standalone: beside stock OCM, its own controllers register clusters")
			case options.Lifetime < credential.ShortestLifetime:
				return fmt.Errorf("--token-lifetime must be at least %s", credential.ShortestLifetime)
			}
			return nil
		},
		Setup: func(ctx context.Context, svc *app.Service) error {
			h, err := hub.Watch(ctx, svc)
			if err != nil {
				return err
			}
			member.Setup(svc, h, options)
			join.Setup(svc, h)
			return nil
		},
	})
}
