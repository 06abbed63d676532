package engine

import (
	"cmp"
	"slices"

	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/keys"
)

// wakeUnattended gives a task's dormant run the daemon's environment, and the keys kept
// for unattended runs. If that makes no key, the run waits for a command to bring one.
func (e *Engine) wakeUnattended(t *task) {
	r := t.run
	if r.seeksEnv {
		return
	}
	r.seeksEnv = true
	place := authority.Place{Root: r.Root, CommonDir: e.repo.CommonDir(), Env: e.env}
	e.background(func() func() {
		variables, err := e.readKeys(place)
		env := slices.Concat(e.env, variables)
		return func() {
			switch missing := e.missingKey(t, env); {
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
	config, err := place.Settings()
	if err != nil {
		return nil, err
	}
	source := keys.Source{File: place.Expand([]string{config.Keys.File})[0], Command: config.Keys.Command}
	return source.Read(e.ctx, e.procs, cmp.Or(place.Root, "/"), e.env)
}
