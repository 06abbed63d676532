package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"coppice/cmd/coppice/internal/display"
	"coppice/configs"
	"coppice/orchestrator"
)

// app is what all commands share.
type app struct {
	stdout, stderr *os.File
	dir            string
	json           bool
	// parsed is set once the command line has been accepted.
	parsed bool
	// settings holds the flags that set configuration keys.
	settings *pflag.FlagSet
}

// action is the body of a command that works on a repository.
type action func(ctx context.Context, client *orchestrator.Client, args []string) error

func (a *app) inRepository(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := orchestrator.Open(cmd.Context(), a.options())
		if err != nil {
			return err
		}
		defer client.Close()
		return act(cmd.Context(), client, args)
	}
}

func (a *app) options() orchestrator.Options {
	executable, _ := os.Executable() // if unknown, the one on the PATH serves
	return orchestrator.Options{Dir: a.dir, Flags: a.settings, Executable: executable, Warn: a.warn}
}

// configurable gives a command the flags that set configuration keys.
func (a *app) configurable(cmd *cobra.Command) *cobra.Command {
	if a.settings == nil {
		a.settings = pflag.NewFlagSet("settings", pflag.ContinueOnError)
		configs.AddFlags(a.settings)
	}
	cmd.Flags().AddFlagSet(a.settings)
	return cmd
}

func (a *app) warn(text string) { fmt.Fprintln(a.stderr, "coppice:", display.Text(text)) }

// show prints a result: as JSON if that was asked for, else through plain.
func show[T any](a *app, result T, plain func(io.Writer, T)) error {
	if !a.json {
		plain(display.On(a.stdout), result)
		return nil
	}
	encoder := display.JSON(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// stream prints items as read finds them. As JSON they are one array or, with follow, one object a line.
func stream[T any](a *app, follow bool, plain func(io.Writer, T), read func(each func(T)) error) error {
	items := []T{}
	err := read(func(item T) {
		switch {
		case !a.json:
			plain(a.stdout, item)
		case follow:
			_ = display.JSON(a.stdout).Encode(item) // a closed pipe ends the process by itself
		default:
			items = append(items, item)
		}
	})
	if err != nil || !a.json || follow {
		return err
	}
	return show(a, items, nil)
}

func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func usageError(err error) error { return &orchestrator.InputError{Err: err} }
