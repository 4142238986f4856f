package command

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/cli/internal/ui"
)

func (s *session) ui() *cobra.Command {
	command := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live web page of the fleet",
		Long: `Serve a live web page of the fleet, and print its address. It shows every add-on on
every cluster, why one fails, and each rollout's waves, history and changes.

The page has your kubeconfig's rights, and so does whoever has its address. The address
holds a secret, which is new at each start.`,
		Example: `  kubectl pennant ui
  kubectl pennant ui --address 127.0.0.1:8080 --read-only`,
		Args: cobra.NoArgs,
	}
	address := command.Flags().String("address", "127.0.0.1", "where to listen, as HOST or HOST:PORT; without a port, it takes a free one")
	readOnly := command.Flags().Bool("read-only", false, "offer no action, whatever your rights")
	completeFlag(command, "address", func() []string { return nil })
	command.RunE = func(command *cobra.Command, _ []string) error {
		h, err := s.connect()
		if err != nil {
			return err
		}
		host, port, err := net.SplitHostPort(*address)
		if err != nil {
			host, port = strings.Trim(*address, "[]"), "0"
		}
		host = cmp.Or(host, "127.0.0.1") // Listening everywhere must be asked for.
		server, err := ui.New(h, ui.Options{HubName: cmp.Or(s.connection.context(), h.Config.Host), Host: host, ReadOnly: *readOnly})
		if err != nil {
			return err
		}
		if strings.Trim(host, "0123456789") == "" {
			return usageError(command, fmt.Errorf("--address %s names no host: for a port, write 127.0.0.1:%[1]s", host))
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
		if err != nil {
			return fmt.Errorf("cannot use --address %s: %w", *address, err)
		}
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			s.warn([]string{"Other machines can connect, over plain HTTP. Whoever sees the address or the traffic has the page, with your rights."})
		}
		s.out.Say(screen.Cyan.Text(server.URL(listener.Addr())))
		s.errOut.Say(screen.Faint.Text("Open this address in a browser, and keep it to yourself. Press Ctrl-C to stop."))
		return server.Serve(command.Context(), listener)
	}
	return command
}
