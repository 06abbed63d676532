package record

import (
	"context"

	"coppice/messaging"
)

// History is a run rebuilt from its updates. Specs and States are indexed by task.
type History struct {
	Run      Run
	Settings Settings
	Specs    []Spec
	States   []State
	Asks     []Ask
	Notices  []Notice
	Reports  []Report
	Position messaging.Position
}

// Load replays a run. Its Position is zero if there is no such run.
func Load(ctx context.Context, bus *messaging.Bus, id string) (History, error) {
	updates, last, err := Runs.Read(ctx, bus, id, 0)
	h := History{Position: last}
	for _, update := range updates {
		h.Apply(update)
	}
	return h, err
}

// Apply brings h up to date with the next update.
func (h *History) Apply(u Update) {
	h.Run = u.Run
	if u.Settings != nil {
		h.Settings = *u.Settings
	}
	added := max(0, u.Run.Tasks-len(h.Specs))
	h.Specs = append(h.Specs, make([]Spec, added)...)
	h.States = append(h.States, make([]State, added)...)
	for task, spec := range u.Specs {
		h.Specs[task] = spec
	}
	for task, state := range u.States {
		h.States[task] = state
	}
	for index, ask := range u.Asks {
		h.Asks = append(h.Asks, make([]Ask, max(0, index+1-len(h.Asks)))...)
		h.Asks[index] = ask
	}
	h.Notices, h.Reports = append(h.Notices, u.Notices...), append(h.Reports, u.Reports...)
}

// LastLanded returns the commit of the run's latest landing, or "".
func (h History) LastLanded() string {
	for _, state := range h.States {
		for _, landing := range append([]Landing{{state.Commit, state.Order}}, state.Earlier...) {
			if landing.Order == h.Run.Landings {
				return landing.Commit
			}
		}
	}
	return ""
}
