package engine

import (
	"cmp"
	"slices"

	"coppice/agents"
	"coppice/configs"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/keys"
)

// wakeUnattended gives a dormant run the daemon's environment, and the keys kept
// for unattended runs. If that makes no key, the run waits for a command to bring one.
func (e *Engine) wakeUnattended(r *run) {
	if r.seeksEnv {
		return
	}
	r.seeksEnv = true
	place := authority.Place{Root: r.Root, CommonDir: e.repo.CommonDir(), Env: e.env}
	e.background(func() func() {
		variables, err := e.readKeys(place)
		env := slices.Concat(e.env, variables)
		return func() {
			switch missing := agents.CheckKey(env); {
			case r.repo != nil:
			case missing != nil:
				e.notify(r, "a wakeup was held up until a command came: "+cmp.Or(err, missing).Error())
			default:
				e.wakeRun(r, env)
				r.borrowedEnv = true
			}
		}
	})
}

// readKeys follows today's configuration, since a run does not store where keys come from.
func (e *Engine) readKeys(place authority.Place) ([]string, error) {
	standing, err := place.Standing()
	if err != nil {
		return nil, err
	}
	sources := place.Sources()
	sources.Trusted = standing.Trusted()
	config, _, err := configs.Load(sources)
	if err != nil {
		return nil, err
	}
	source := keys.Source{File: place.Expand([]string{config.Keys.File})[0], Command: config.Keys.Command}
	return source.Read(e.ctx, e.procs, cmp.Or(place.Root, "/"), e.env)
}
