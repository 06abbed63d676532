package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			recipes, err := orchestrator.Recipes()
			if err != nil {
				return err
			}
			return show(a, recipes, display.Recipes)
		},
	}
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List the recipes and their inputs", Args: cobra.NoArgs, RunE: cmd.RunE}, &cobra.Command{
		Use:   "show NAME",
		Short: "Print a recipe",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			recipe, err := orchestrator.FindRecipe(args[0])
			if err != nil {
				return err
			}
			return show(a, recipe, func(w io.Writer, recipe orchestrator.Recipe) { fmt.Fprint(w, recipe.Text) })
		},
	}, &cobra.Command{
		Use:   "copy NAME [FILE]",
		Short: "Save a recipe as a task file of your own, by default NAME.yaml",
		Args:  cobra.RangeArgs(1, 2),
		RunE:  func(_ *cobra.Command, args []string) error { return a.copyRecipe(args[0], optional(args[1:])) },
	})
	return cmd
}

func (a *app) copyRecipe(name, path string) error {
	recipe, err := orchestrator.FindRecipe(name)
	if err != nil {
		return err
	}
	if path = cmp.Or(path, name+".yaml"); !filepath.IsAbs(path) {
		path = filepath.Join(a.dir, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return usageError(fmt.Errorf("copy the recipe: %w", err))
	}
	_, err = file.WriteString(recipe.Text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return show(a, map[string]string{"file": path}, func(w io.Writer, _ map[string]string) {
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
