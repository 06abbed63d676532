package engine

import (
	"cmp"

	"coppice/agents"
	"coppice/orchestrator/internal/authority"
)

// checkKey names what env lacks for the model that a task gets.
func (t *task) checkKey(env []string) error {
	r := t.run
	models := authority.Models(r.config)
	err := models.CheckKey(t.spec.Model, env)
	if err == nil || t.spec.Model != "" || t.spec.Coordinates {
		return err
	}
	// Its type may have a model of its own. Types are files, so they are read only now.
	load := func() (*agents.Kit, error) {
		return agents.LoadKit(agents.KitSources{Root: r.Root, Env: env, Plugins: authority.Place{Env: env}.Expand(r.config.Plugins), Models: models})
	}
	if len(r.kits) > 0 {
		load = r.kits[len(r.kits)-1]
	}
	if kit, kitErr := load(); kitErr == nil {
		if kind, typeErr := kit.FindType(cmp.Or(t.spec.Type, "general-purpose")); typeErr == nil {
			return models.CheckKey(kind.Model, env)
		}
	}
	return err
}
