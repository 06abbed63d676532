package engine

import (
	"cmp"

	"coppice/orchestrator/internal/authority"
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
		env := e.env
		config, err := place.Settings() // today's, since a run does not store where keys come from
		if err == nil {
			env, err = place.WithKeys(e.ctx, e.procs, config.Keys)
		}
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
