// Client runs a task file in the current repository through orchestrator.Client, and prints
// each event as it happens. It needs coppice on the PATH, to start the daemon.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"coppice/orchestrator"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: client TASK-FILE")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(file string) error {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt)
	defer restore()
	client, err := orchestrator.Open(ctx, orchestrator.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	id, err := client.Start(ctx, orchestrator.Request{File: file})
	if err != nil {
		return err
	}
	err = client.Events(ctx, orchestrator.EventsRequest{Run: id, Follow: true}, func(event orchestrator.Event) {
		if event.Kind == "task" {
			fmt.Printf("%q is %s\n", event.ID, event.Status) // %q, since a model may have chosen the id
		}
	})
	if err != nil { // a run outlives its client, unless it is stopped
		_, stopErr := client.Stop(context.WithoutCancel(ctx), id)
		return errors.Join(err, stopErr)
	}

	ended, err := client.Status(ctx, id)
	if err != nil {
		return err
	}
	if ended.Status != orchestrator.Succeeded {
		return fmt.Errorf("run %s %s", id, ended.Status)
	}
	fmt.Printf("run %s succeeded, for $%.2f\n", id, ended.CostUSD)
	return nil
}
