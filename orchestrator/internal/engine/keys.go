package engine

import (
	"cmp"

	"coppice/agents"
	"coppice/orchestrator/internal/authority"
)

// missingKey is nil in a cluster, where the task waits for a worker that has its key.
func (e *Engine) missingKey(t *task, env []string) error {
	if e.fleet != nil {
		return nil
	}
	return t.checkKey(env)
}

// checkKey names what env lacks for the model that a task gets.
func (t *task) checkKey(env []string) error {
	r := t.run
	models := authority.Models(r.config)
	err := models.CheckKey(t.spec.Model, env)
	if err == nil || t.spec.Coordinates {
		return t.unlessOnRunner("", err)
	}
	// Its type may have a model or a runner of its own. Types are files, so they are read only now.
	load := func() (*agents.Kit, error) {
		plugins := authority.Place{Env: env}.Expand(r.config.Plugins)
		return agents.LoadKit(agents.KitSources{Root: r.Root, Env: env, Plugins: plugins, Models: models, Trusted: true}) // it starts nothing
	}
	if len(r.kits) > 0 {
		load = r.kits[len(r.kits)-1]
	}
	if kit, kitErr := load(); kitErr == nil {
		if kind, typeErr := kit.FindType(cmp.Or(t.spec.Type, "general-purpose")); typeErr == nil {
			return t.unlessOnRunner(kind.Runner, models.CheckKey(cmp.Or(t.spec.Model, kind.Model), env))
		}
	}
	return t.unlessOnRunner("", err)
}

// unlessOnRunner forgives a missing key where another program, with a login of its own, drives the agent.
func (t *task) unlessOnRunner(ofType string, missing error) error {
	if cmp.Or(t.spec.Runner, ofType, t.run.config.Runner, agents.BuiltinRunner) != agents.BuiltinRunner {
		return nil
	}
	return missing
}
