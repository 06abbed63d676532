package main

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, below := range cmd.Commands() {
			if below.Name() != "help" && below.Name() != "completion" { // cobra's own
				visit(below)
			}
		}
		calls := coppiceCalls(t, cmd.Example)
		if len(calls) == 0 && !cmd.Hidden {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, call := range calls {
			found, rest, err := (&app{}).root().Find(call)
			if err == nil {
				err = cmp.Or(found.ParseFlags(rest), found.ValidateArgs(found.Flags().Args()), found.ValidateFlagGroups())
			}
			if err != nil {
				t.Errorf("coppice %q: %v", call, err)
			}
		}
	}
	visit((&app{}).root())
}

// coppiceCalls returns the arguments of each call of coppice in a script.
func coppiceCalls(t *testing.T, script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	check(t, err)
	config := &expand.Config{CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
		_, err := io.WriteString(w, "output")
		return err
	}}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok {
			words, err := expand.Fields(config, call.Args...)
			check(t, err)
			for at, word := range slices.Backward(words) {
				if word == "coppice" {
					calls = append(calls, words[at+1:])
					break
				}
			}
		}
	}
	return calls
}
