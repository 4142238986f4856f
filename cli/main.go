// Command kubectl-pennant is the kubectl plugin that joins clusters to a hub,
// shows the health of their add-ons, and says why one is not working.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // As in kubectl.
	"k8s.io/klog/v2"

	"pennant.dev/pennant/cli/internal/command"
)

func main() {
	klog.SetLogger(logr.Discard()) // Whatever client-go would log, a command reports itself.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends even a read that blocks.
	os.Exit(command.Run(ctx))
}
