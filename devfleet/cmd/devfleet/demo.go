package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/demo"
	"pennant.dev/pennant/devfleet/process"
)

func runDemo(ctx context.Context) error {
	start := time.Now()
	fleet, err := devfleet.Start(devfleet.Options{})
	if err != nil {
		return err
	}
	defer fleet.Close()

	narrator := &demo.Narrator{Out: os.Stdout, Colour: wantsColour()}
	stage, err := demo.Start(ctx, fleet, demo.Options{Clusters: 2, Trace: true}, narrator)
	if err == nil {
		err = stage.Play(ctx, narrator)
	}
	if err != nil {
		if stage != nil && ctx.Err() == nil {
			printLogs(os.Stderr, stage)
		}
		return err
	}
	fmt.Printf("\nAll %d steps passed, in %.0f s. To try things yourself: make up\n", len(demo.Steps), time.Since(start).Seconds())
	return nil
}

// printLogs shows the end of each service's log, which goes with the fleet.
func printLogs(out io.Writer, stage *demo.Stage) {
	for _, service := range stage.Services() {
		fmt.Fprintf(out, "\n--- %s\n%s\n", service.Name, process.Tail(service.Logs(), 10))
	}
	fmt.Fprintln(out)
}
