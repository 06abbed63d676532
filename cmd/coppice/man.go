package main

import (
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"coppice/orchestrator"
)

func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write a man page for each command",
		Example: "  coppice man ~/.local/share/man/man1",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := a.resolve(args[0])
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return usageError(err)
			}
			helpToMarkdown(cmd.Root(), map[*pflag.Flag]bool{})
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "Coppice " + orchestrator.Version(), Manual: "Coppice"}, dir)
		},
	}
}

// helpToMarkdown prepares a tree for cobra, which reads help as Markdown. Commands share some flags.
func helpToMarkdown(cmd *cobra.Command, done map[*pflag.Flag]bool) {
	cmd.DisableAutoGenTag, cmd.DisableFlagsInUseLine = true, true
	cmd.Short = markdown(cmd.Short)
	if !strings.HasPrefix(cmd.CommandPath(), "coppice completion") { // cobra's own help is Markdown already
		cmd.Long = cmd.Short + ".\n" + markdown(cmd.Long)
	}
	cmd.NonInheritedFlags().VisitAll(func(f *pflag.Flag) {
		if !done[f] {
			f.Usage, done[f] = markdown(f.Usage), true
		}
	})
	for _, child := range cmd.Commands() {
		helpToMarkdown(child, done)
	}
}

// markdown escapes plain text, but for what is in backquotes or in an indented line.
func markdown(text string) string {
	return regexp.MustCompile("(?m)`[^`]*`|^    .*|[*<\\\\]").ReplaceAllStringFunc(text, func(found string) string {
		if len(found) > 1 {
			return found
		}
		return `\` + found
	})
}
