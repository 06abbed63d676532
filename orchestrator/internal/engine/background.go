package engine

import (
	"fmt"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// addChildren adds a graph of tasks that work while their parent goes on, or
// finds those that this call added before a crash.
func (e *Engine) addChildren(request protocol.ChildrenRequest, reply func([]string, error)) {
	parent := e.leased(request.Parent)
	if parent == nil {
		reply(nil, errOldAttempt)
		return
	}
	if parent.Halt != nil {
		return // its cancellation ends the wait
	}
	var ids []string
	for _, child := range parent.children {
		if child.spec.Spawn.Call == request.Call {
			ids = append(ids, child.spec.ID)
		}
	}
	if len(ids) > 0 {
		reply(ids, nil)
		return
	}
	if err := parent.checkChildren(request.Specs); err != nil {
		reply(nil, err)
		return
	}
	reply(e.addGraph(parent, request), nil)
}

func (e *Engine) addGraph(parent *task, request protocol.ChildrenRequest) (ids []string) {
	r, renamed := parent.run, map[string]string{}
	author := &record.Author{Name: parent.spec.ID, Address: parent.ref().Address(), Authority: request.Authority}
	var added []*task
	for _, spec := range request.Specs {
		spawn := record.Spawn{Call: request.Call, Depth: parent.depth() + 1, Authority: request.Authority, Background: true}
		if spec.Spawn != nil {
			spawn.Snapshot = spec.Spawn.Snapshot
		}
		spec.Spawn, spec.Author, spec.Group, spec.Given, spec.Coordinates = &spawn, author, "", nil, false
		t := e.addChild(parent, spec)
		renamed[spec.ID], added, ids = t.spec.ID, append(added, t), append(ids, t.spec.ID)
	}
	for _, t := range added {
		spec := t.spec
		for i, need := range spec.Needs {
			if id, isNew := renamed[need]; isNew {
				spec.Needs[i] = id
			}
		}
		e.setSpec(t, spec)
		if r.awaitNeeds(t); t.unmet == 0 {
			e.admit(t)
		}
	}
	return ids
}

func (t *task) depth() int {
	if t.spec.Spawn == nil {
		return 0
	}
	return t.spec.Spawn.Depth
}

func refusal(format string, args ...any) error {
	return messaging.Refusal(fmt.Sprintf(format, args...))
}

// checkChildren refuses a graph that could never finish. A child may not need
// another's unfinished task, since that may in turn be waiting for the parent.
func (t *task) checkChildren(specs []record.Spec) error {
	r, needs := t.run, map[string][]string{}
	switch {
	case len(specs) == 0:
		return refusal("there is no task to add")
	case t.depth() >= r.config.MaxDepth:
		return refusal("agents may nest only %d deep in this run; do this work yourself", r.config.MaxDepth)
	case r.spawned+len(specs) > r.config.MaxAgents:
		return refusal("the run has room for %d more of its %d agents; do the rest yourself", max(0, r.config.MaxAgents-r.spawned), r.config.MaxAgents)
	}
	for _, spec := range specs {
		if _, twice := needs[spec.ID]; twice || spec.ID == "" || spec.Prompt == "" && spec.Command == "" {
			return refusal("the task %q needs an id of its own, and a prompt or a command", spec.ID)
		}
		needs[spec.ID] = spec.Needs
	}
	for _, spec := range specs {
		for _, need := range spec.Needs {
			if _, isNew := needs[need]; !isNew && !t.childMayNeed(need) {
				return refusal("%q needs %q, which is neither among these tasks, nor an unfinished one of yours, nor one that has succeeded", spec.ID, need)
			}
		}
	}
	if id := onCycle(specs, needs); id != "" {
		return refusal("the needs of %q lead back to it", id)
	}
	return nil
}

func (t *task) childMayNeed(name string) bool {
	named := t.run.named[name]
	return len(named) > 0 && !slices.ContainsFunc(named, func(need *task) bool {
		return !need.Status.Good() && (need.Status.Final() || need.parent() != t)
	})
}

// onCycle returns a task that needs itself, or "".
func onCycle(specs []record.Spec, needs map[string][]string) (found string) {
	finished := map[string]bool{} // false while it is being visited
	var visit func(id string)
	visit = func(id string) {
		if done, seen := finished[id]; seen {
			if !done {
				found = id
			}
			return
		}
		finished[id] = false
		for _, need := range needs[id] {
			visit(need)
		}
		finished[id] = true
	}
	for _, spec := range specs {
		visit(spec.ID)
	}
	return found
}

// descendant returns the caller and the task that it names.
func (e *Engine) descendant(request protocol.ChildRequest) (parent, child *task, _ error) {
	if parent = e.leased(request.Parent); parent == nil {
		return nil, nil, errOldAttempt
	}
	for _, t := range parent.withDescendants()[1:] {
		if t.spec.ID == request.ID || t.party().FullName() == request.ID {
			return parent, t, nil
		}
	}
	return nil, nil, refusal("you have started no agent or task called %.80q", request.ID)
}

func (e *Engine) awaitChild(request protocol.ChildRequest, reply func(protocol.TaskView, error)) {
	parent, child, err := e.descendant(request)
	if err != nil {
		reply(protocol.TaskView{}, err)
		return
	}
	if request.Wait <= 0 || child.Status.Final() {
		reply(child.view(), nil)
		return
	}
	timeUp := false
	timer := time.AfterFunc(request.Wait, func() {
		e.post(func() {
			timeUp = true
			e.touch(parent.run)
		})
	})
	answer := func(view protocol.TaskView, err error) {
		timer.Stop()
		reply(view, err)
	}
	e.beginWait(parent, wait{
		over:    func() bool { return timeUp || child.Status.Final() },
		deliver: func() { answer(child.view(), nil) },
		abandon: func() { answer(protocol.TaskView{}, errOldAttempt) },
	}, "waiting for "+child.spec.ID)
}

func (e *Engine) stopChild(request protocol.ChildRequest, reply func(protocol.TaskView, error)) {
	parent, child, err := e.descendant(request)
	switch {
	case err != nil:
		reply(protocol.TaskView{}, err)
	case child.Status.Final():
		reply(child.view(), nil)
	default:
		family := child.withDescendants()
		for _, t := range family {
			t.Dismissed = t.Dismissed || !t.Status.Final() && t.Halt == nil
		}
		child.whenEnded = append(child.whenEnded, func() { reply(child.view(), nil) })
		e.halt(family, record.Ending{Status: record.Stopped, Detail: "stopped by " + parent.spec.ID})
	}
}
