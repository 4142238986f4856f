package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"pennant.dev/pennant/libs/app"
)

func TestFlagsOutOfRangeAreRefusedByName(t *testing.T) {
	for arg, valid := range map[string]bool{
		"--max-raw-feedback-length=0":    false,
		"--max-raw-feedback-length=1024": true,
		"--max-raw-feedback-length=1025": false,
		"--poll-interval=999ms":          false,
		"--poll-interval=1s":             true,
	} {
		var f flags
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.bind(set)
		if err := set.Parse([]string{arg}); err != nil {
			t.Fatal(err)
		}
		name, _, _ := strings.Cut(arg, "=")
		if err := f.validate(app.Standalone); (err == nil) != valid || err != nil && !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got %v, want valid=%v", arg, err, valid)
		}
	}
}
