package engine

import (
	"slices"

	"coppice/orchestrator/internal/authority"
)

// Supplies returns what the daemon's own worker needs for an active run.
func (e *Engine) Supplies(run string) authority.Supplies {
	value, _ := e.supplies.Load(run)
	supplies, _ := value.(authority.Supplies)
	return supplies
}

func (e *Engine) setEnv(r *run, env []string) {
	if e.fleet != nil {
		e.fleet.host(r)
	}
	var supplies authority.Supplies
	if r.host != nil {
		supplies = r.host.Supplies(r.host.Config.Serving(r.config), env, r.JobVariables())
	} else {
		supplies = authority.Place{Root: r.Root, CommonDir: e.repo.CommonDir(), Env: slices.Concat(env, r.JobVariables())}.Supplies(r.config)
	}
	r.env, r.repo, r.kits = supplies.Env, e.repo.WithEnv(supplies.Env), append(r.kits, supplies.Kit)
	e.supplies.Store(r.ID, supplies)
	e.touch(r)
}

// announce runs the user's hooks for an event. The run does not end before they do.
func (e *Engine) announce(r *run, event string, fields map[string]string) {
	fields["session_id"], fields["run"], fields["target"] = r.ID, r.ID, r.Target
	load := r.kits[len(r.kits)-1]
	r.announcing++
	e.background(func() func() {
		var messages []string
		if kit, err := load(); err == nil { // the client has reported a kit that cannot be read
			messages = kit.Announce(e.ctx, e.procs, event, fields)
		}
		return func() {
			r.announcing--
			e.touch(r)
			for _, message := range messages {
				e.notify(r, message)
			}
		}
	})
}

// closeKits ends what the run's agents shared, such as MCP servers.
func (e *Engine) closeKits(r *run, then func()) {
	kits := r.kits
	e.background(func() func() {
		for _, load := range kits {
			if kit, err := load(); err == nil {
				kit.Close()
			}
		}
		return then
	})
}
