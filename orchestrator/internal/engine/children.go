package engine

import (
	"fmt"
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// spawn makes a child, or finds the one that this call made before a crash.
func (e *Engine) spawn(request protocol.SpawnRequest, reply func(protocol.SpawnReply, error)) {
	parent := e.leased(request.Parent)
	abandon := func() { reply(protocol.SpawnReply{}, errOldAttempt) }
	if parent == nil || request.Spec.Spawn == nil {
		abandon()
		return
	}
	if parent.Halt != nil {
		return // an answer would be stored as the call's result; the parent's cancellation ends the wait
	}
	known := slices.IndexFunc(parent.children, func(t *task) bool { return t.spec.Spawn.Call == request.Spec.Spawn.Call })
	if known < 0 {
		if parent.run.spawned >= parent.run.config.MaxAgents {
			e.stopAtAgentLimit(parent, abandon)
			return
		}
		known = len(parent.children)
		e.admit(e.addChild(parent, request.Spec))
	}
	child := parent.children[known]
	e.beginWait(parent, wait{
		over:    func() bool { return child.Status.Final() },
		deliver: func() { reply(protocol.SpawnReply{ID: child.spec.ID, State: child.State}, nil) },
		abandon: abandon,
	}, "waiting for its agents")
}

// stopAtAgentLimit lets the parent's other children finish, and leaves the call
// unanswered, so that a resumed run with a higher limit makes the child.
func (e *Engine) stopAtAgentLimit(parent *task, abandon func()) {
	limit := record.Failure(record.ReasonBudget,
		fmt.Sprintf("the run reached its limit of %d agents; resume it with a higher --max-agents", parent.run.config.MaxAgents))
	e.beginWait(parent, wait{
		over: func() bool {
			return !slices.ContainsFunc(parent.children, func(t *task) bool { return !t.Status.Final() })
		},
		deliver: func() { e.halt([]*task{parent}, limit) },
		abandon: abandon,
	}, "waiting for its agents")
}

// addChild adds a pending task under a name that is free. The caller admits it.
func (e *Engine) addChild(parent *task, spec record.Spec) *task {
	r, wanted := parent.run, spec.ID
	taken := map[string]bool{}
	for _, t := range r.tasks {
		for _, name := range [...]string{t.spec.ID, t.spec.Group} {
			if strings.HasPrefix(name, wanted) {
				taken[name] = true
			}
		}
	}
	for n := 2; taken[spec.ID]; n++ {
		spec.ID = fmt.Sprintf("%s-%d", wanted, n)
	}
	if spec.Spawn.Parent = parent.index; spec.Judges == nil {
		spec.Review, spec.Lessons = parent.spec.Review, parent.spec.Lessons
	}
	t := e.addTask(r, spec)
	r.enter(t)
	return t
}
