package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) recipesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recipes",
		Short: "List, show and copy the built-in task files",
		Example: `  coppice run --recipe roles --input goal="Add an export to CSV"
  coppice recipes copy roles team.yaml`,
		RunE: func(*cobra.Command, []string) error {
			recipes, err := orchestrator.Recipes()
			if err != nil {
				return err
			}
			return show(a, recipes, display.Recipes)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the recipes and their inputs",
		Example: "  coppice recipes list",
		RunE:    cmd.RunE,
	}, &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a recipe",
		Example: "  coppice recipes show roles",
		RunE: func(_ *cobra.Command, args []string) error {
			recipe, err := orchestrator.FindRecipe(args[0])
			if err != nil {
				return err
			}
			return show(a, recipe, func(w io.Writer, recipe orchestrator.Recipe) { fmt.Fprint(w, recipe.Text) })
		},
	}, &cobra.Command{
		Use:     "copy NAME [FILE]",
		Short:   "Save a recipe as a task file of your own, by default NAME.yaml",
		Example: "  coppice recipes copy roles team.yaml",
		RunE:    func(_ *cobra.Command, args []string) error { return a.copyRecipe(args[0], optional(args[1:])) },
	})
	return cmd
}

func (a *app) copyRecipe(name, path string) error {
	recipe, err := orchestrator.FindRecipe(name)
	if err != nil {
		return err
	}
	path = a.resolve(cmp.Or(path, name+".yaml"))
	if err := createFile(path, recipe.Text); err != nil {
		return usageError(fmt.Errorf("%w; name another FILE", err))
	}
	return show(a, pathResult{path}, func(w io.Writer, _ pathResult) {
		fmt.Fprintf(w, "Wrote %s. Change it as you like, and give it to `coppice run -f`.\n", display.Text(path))
	})
}

// addRecipeFlags gives a command --recipe and --input.
func addRecipeFlags(cmd *cobra.Command, request *orchestrator.Request) {
	cmd.Flags().StringVar(&request.Recipe, "recipe", "", "run the built-in task file of this `NAME`")
	addInputFlag(cmd, &request.Inputs)
}

func addInputFlag(cmd *cobra.Command, inputs *map[string]string) {
	cmd.Flags().FuncP("input", "i", "give the task file an input, as `NAME=VALUE`", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if _, twice := (*inputs)[name]; twice || !ok {
			return errors.New("want NAME=VALUE, once for each name")
		}
		if *inputs == nil {
			*inputs = map[string]string{}
		}
		(*inputs)[name] = value
		return nil
	})
}
