package controller

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/services/clusterset-member/internal/report"
)

// Options are the service's own flags.
type Options struct {
	Wording         report.Wording
	AnnounceElected bool
	LeaveTimeout    time.Duration
	TokenSecrets    []string
}

// Bind registers the flags, with their defaults.
func (o *Options) Bind(flags *pflag.FlagSet) {
	o.Wording = report.Auto
	flags.Var(&o.Wording, "status-wording",
		"whose condition types and messages to use: antrea-1.5, antrea-1.8, or auto for antrea-1.5 with several leaders or v1alpha1 claims")
	flags.BoolVar(&o.AnnounceElected, "announce-elected-leader", false,
		"tell every leader the elected one's ID, not its own; only for leaders that run Antrea 1.5 to 1.7")
	flags.DurationVar(&o.LeaveTimeout, "leave-timeout", 30*time.Second,
		"how long to keep trying to delete an announce from a leader, before leaving it behind")
	flags.StringSliceVar(&o.TokenSecrets, "token-secrets", nil, "the only Secrets to read leaders' tokens from (default: any in the namespace)")
}

// Validate checks the flags.
func (o *Options) Validate() error {
	if o.LeaveTimeout <= 0 {
		return errors.New("--leave-timeout must be positive")
	}
	return nil
}
