package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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

// resolve takes a relative path from the folder of -C.
func (a *app) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func usageError(err error) error { return &orchestrator.InputError{Err: err} }
