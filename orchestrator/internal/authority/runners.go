package authority

import (
	"cmp"
	"slices"
	"time"

	"coppice/agents"
	"coppice/configs"
)

// presets are the runners that need no configuration.
var presets = []configs.Runner{
	{Name: "claude", Kind: "claude"},
	{Name: "codex", Kind: "codex"},
	{Name: "gemini", Kind: "gemini"},
	{Name: "opencode", Kind: "opencode"},
}

// Runners returns the runners of a configuration. Entries with one name add up, by field.
func (p Place) Runners(c configs.Config) agents.Runners {
	known := map[string]agents.Runner{}
	for _, entry := range slices.Concat(presets, c.Runners) {
		r := known[entry.Name]
		r.Name, r.Kind, r.Model = entry.Name, cmp.Or(entry.Kind, r.Kind, "command"), cmp.Or(entry.Model, r.Model)
		r.Env, r.Files = slices.Concat(r.Env, entry.Env), slices.Concat(r.Files, entry.Files)
		r.Silence = cmp.Or(time.Duration(entry.Silence), r.Silence)
		if len(entry.Command) > 0 {
			r.Command = p.Expand(entry.Command)
		} else if len(r.Command) == 0 && r.Kind != "acp" && r.Kind != "command" {
			r.Command = []string{r.Kind}
		}
		known[entry.Name] = r
	}
	return agents.Runners{Default: c.Runner, Known: known}
}
