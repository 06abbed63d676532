package orchestrator

import (
	"cmp"
	"maps"
	"slices"

	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/taskfile"
	"coppice/orchestrator/internal/workflow"
)

// Recipe is a built-in task file.
type Recipe struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Inputs      []RecipeInput `json:"inputs"`
	// Text is the file itself.
	Text string `json:"text"`
}

// RecipeInput is a value that a recipe asks for.
type RecipeInput struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
	Default     string `json:"default,omitempty"`
}

// Recipes lists the built-in task files.
func Recipes() (recipes []Recipe, _ error) {
	for _, name := range workflow.RecipeNames() {
		recipe, err := FindRecipe(name)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, recipe)
	}
	return recipes, nil
}

// FindRecipe returns the built-in task file of a name.
func FindRecipe(name string) (Recipe, error) {
	text, err := workflow.Recipe(name)
	if err != nil {
		return Recipe{}, badInput(err)
	}
	header, err := taskfile.Describe(name, text)
	recipe := Recipe{Name: name, Description: header.Description, Inputs: []RecipeInput{}, Text: string(text)}
	for _, in := range header.Inputs {
		recipe.Inputs = append(recipe.Inputs, RecipeInput{Name: in.Name, Description: in.Description, Required: in.Required, Default: in.Default})
	}
	return recipe, err
}

// taskFile names the request's file or recipe, or is "" for a goal.
func (r Request) taskFile() string { return cmp.Or(r.File, r.Recipe) }

// describeInputs tells a run of one file from one with other inputs, which is another request.
func (d *draft) describeInputs(inputs map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		d.run.Title = record.Subject(d.run.Title + " " + name + "=" + record.Subject(inputs[name]))
		d.subject += "\x00" + name + "=" + inputs[name]
	}
}

// rememberInputs keeps them for a `resume` with a corrected file.
func (d *draft) rememberInputs(inputs map[string]string) {
	all := map[string]string{}
	maps.Copy(all, d.inputs)
	maps.Copy(all, inputs)
	d.inputs = all
}

// useRecipe has the draft read a recipe, if one is named, in place of a file.
func (d *draft) useRecipe(name string) (err error) {
	if name != "" {
		d.taskFile, err = workflow.Recipe(name)
	}
	return badInput(err)
}
