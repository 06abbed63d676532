package engine

import (
	"slices"
	"sync"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/authority"
)

type supplies struct {
	env []string
	kit func() (*agents.Kit, error)
}

// Supplies returns what the local worker needs for an active run, which is never
// stored. The user's files are read when kit is first called.
func (e *Engine) Supplies(run string) (env []string, kit func() (*agents.Kit, error)) {
	value, _ := e.supplies.Load(run)
	s, _ := value.(supplies)
	return s.env, s.kit
}

func (e *Engine) setEnv(r *run, env []string) {
	e.host.settle(r)
	env = proc.MarkKeys(slices.Concat(env, r.JobVariables()), r.config.KeyVariables())
	place, config := authority.Place{Root: r.Root, CommonDir: e.repo.CommonDir(), Env: env}, r.config
	kit := sync.OnceValues(func() (*agents.Kit, error) { return place.Kit(config) })
	r.env, r.repo, r.kits = env, e.repo.WithEnv(env), append(r.kits, kit)
	e.supplies.Store(r.ID, supplies{env, kit})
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
