package workflow

import (
	"embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed recipes/*.yaml
var recipes embed.FS

// RecipeNames lists the built-in task files, sorted.
func RecipeNames() (names []string) {
	files, _ := recipes.ReadDir("recipes") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// Recipe returns the text of a built-in task file.
func Recipe(name string) ([]byte, error) {
	if names := RecipeNames(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("there is no recipe %.80q; there are %s, and -f runs a file of your own", name, strings.Join(names, ", "))
	}
	return recipes.ReadFile("recipes/" + name + ".yaml")
}
