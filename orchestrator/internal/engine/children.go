package engine

import (
	"fmt"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// spawnCall is a parent's tool call that waits for its child.
type spawnCall struct {
	child *task
	reply func(protocol.SpawnReply, error)
}

// spawn makes a child, or finds the one that this call made before a crash.
// While the parent waits it takes no place in `parallel` and has no turn, so
// nesting cannot deadlock.
func (e *Engine) spawn(request protocol.SpawnRequest, reply func(protocol.SpawnReply, error)) {
	parent := e.leased(request.Parent)
	if parent == nil || request.Spec.Spawn == nil {
		reply(protocol.SpawnReply{}, errOldAttempt)
		return
	}
	if parent.Halt != nil {
		return // an answer would be stored as the call's result; the parent's cancellation ends the wait
	}
	known := slices.IndexFunc(parent.children, func(t *task) bool { return t.spec.Spawn.Call == request.Spec.Spawn.Call })
	if known < 0 {
		known = len(parent.children)
		e.addChild(parent, request.Spec)
	}
	parent.awaiting = append(parent.awaiting, spawnCall{child: parent.children[known], reply: reply})
	parent.Clashed = false
	e.leaveLine(parent)
	e.show(parent, "waiting for its agents")
}

func (e *Engine) addChild(parent *task, spec record.Spec) {
	r, wanted := parent.run, spec.ID
	for n := 2; slices.ContainsFunc(r.tasks, func(t *task) bool { return t.spec.ID == spec.ID || t.spec.Group == spec.ID }); n++ {
		spec.ID = fmt.Sprintf("%s-%d", wanted, n)
	}
	spec.Spawn.Parent = parent.index
	r.unfinished++
	e.admit(e.addTask(r, spec))
}

// answerSpawns tells a parent of the children that have ended. The last answer
// sets it to work again, so that one waits for a place. It reports taking one.
func (e *Engine) answerSpawns(parent *task, placeFree bool) (tookPlace bool) {
	if len(parent.awaiting) == 0 || parent.Halt != nil {
		return false
	}
	var still []spawnCall
	for i, call := range parent.awaiting {
		last := len(still) == 0 && i == len(parent.awaiting)-1
		if call.child.Status.Final() && (placeFree || !last) {
			call.reply(protocol.SpawnReply{ID: call.child.spec.ID, State: call.child.State}, nil)
		} else {
			still = append(still, call)
		}
	}
	parent.awaiting = still
	return len(still) == 0
}
