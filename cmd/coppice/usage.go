package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"coppice/internal/suggest"
)

// operands returns the words that follow a command's name in its usage line: NAME, [NAME] or NAME... each.
func operands(cmd *cobra.Command) []string { return strings.Fields(cmd.Use)[1:] }

// checkOperands holds the commands below cmd to their usage lines, unless they have a check of their own.
func checkOperands(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		if checkOperands(below); below.Args == nil {
			below.Args = fitUsage
		}
	}
}

// checkCobrasCommands has `help` and `completion` refuse an unknown name, at which they would succeed.
func checkCobrasCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, names []string) error {
				_, _, err := root.Find(names)
				return err
			}
		case "completion":
			cmd.Args, cmd.RunE = fitUsage, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func fitUsage(cmd *cobra.Command, args []string) error {
	words, usage := operands(cmd), strings.TrimSuffix(cmd.UseLine(), " [flags]")
	switch {
	case len(args) < len(words) && !strings.HasPrefix(words[len(args)], "["):
		return fmt.Errorf("%s is missing: %s", strings.TrimSuffix(words[len(args)], "..."), usage)
	case len(args) <= len(words) || strings.Contains(cmd.Use, "..."):
		return nil
	case cmd.HasSubCommands():
		var names []string
		for _, below := range cmd.Commands() {
			names = append(names, below.Name())
		}
		return fmt.Errorf("unknown command %.80q; `%s` has %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
	}
	return fmt.Errorf("%.80q is an argument too many: %s", args[len(words)], usage)
}

// suggestFlag adds the nearest flag to the error about an unknown one.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("%w; text that starts with a dash goes after --", err)
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if nearest := suggest.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return err
}

// help differs from cobra's in that Long goes on from Short, and the many flags of the configuration stand apart.
func (a *app) help(cmd *cobra.Command, _ []string) {
	settings := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if a.settings.Lookup(f.Name) == f {
			shown := *f
			settings.AddFlag(&shown)
			f.Hidden = true
		}
	})
	about := cmd.Short + ".\n" + cmd.Long
	if strings.HasPrefix(cmd.CommandPath(), "coppice completion") { // cobra's own
		about = cmd.Long
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n%s", strings.TrimSpace(about), cmd.UsageString())
	if settings.HasFlags() {
		fmt.Fprintf(cmd.OutOrStdout(), "\nFlags that override the configuration:\n%s", settings.FlagUsages())
	}
}
