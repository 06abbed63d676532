package engine

import "coppice/orchestrator/internal/record"

// graph tracks needs by name, a task's id or its group's, so that many tasks
// needing a large group cost no more than their number.
type graph struct {
	named      map[string][]*task
	lacking    map[string]int     // tasks under a name that have not succeeded
	dependents map[string][]*task // pending tasks that need a name
}

func (t *task) names() []string {
	if t.spec.Group == "" || t.spec.Group == t.spec.ID {
		return []string{t.spec.ID}
	}
	return []string{t.spec.ID, t.spec.Group}
}

// plan rebuilds the graph from the tasks' states, and carries each on from where it stands.
func (e *Engine) plan(r *run) {
	r.graph = graph{named: map[string][]*task{}, lacking: map[string]int{}, dependents: map[string][]*task{}}
	r.unfinished = 0
	for _, t := range r.tasks {
		r.enter(t)
	}
	var free, ended []*task
	for _, t := range r.tasks {
		if t.Status.Final() {
			ended = append(ended, t)
		} else if r.awaitNeeds(t); t.unmet == 0 {
			free = append(free, t)
		}
	}
	for _, t := range ended {
		e.report(t)
	}
	for _, t := range free {
		e.carryOn(t)
	}
}

// enter adds a task to the graph.
func (r *run) enter(t *task) {
	if !t.Status.Final() {
		r.unfinished++
	}
	if t.Dropped {
		return
	}
	for _, name := range t.names() {
		if r.named[name] = append(r.named[name], t); !t.Status.Good() {
			r.lacking[name]++
		}
	}
}

func (r *run) awaitNeeds(t *task) {
	t.unmet = 0
	for _, need := range t.spec.Needs {
		if t.Status == record.Pending && t.Halt == nil && r.lacking[need] > 0 && !t.doesWithout(need) {
			t.unmet++
			r.dependents[need] = append(r.dependents[need], t)
		}
	}
}

func (e *Engine) carryOn(t *task) {
	commit := t.run.foundLanded[t.ref().ChangeID()]
	switch {
	case t.Status.Final() || t.closing: // its parent has just ended it
	case t.seat.on != nil: // its worker has carried on meanwhile
	case t.Status == record.Queued && commit != "":
		e.landed(t, commit)
	case t.Halt != nil:
		e.finish(t, *t.Halt)
	case t.spec.Judges != nil && !t.isAwaited():
		e.dismissReviewer(t)
	case t.Status == record.Queued:
		t.mayHaveLanded = true
		e.enqueue(t)
	case t.Asleep:
		e.sleep(t)
	case t.Status == record.Waiting:
		e.offer(t)
	case t.Status == record.Running:
		t.Interrupted = true
		e.retryAfterMishap(t, "the daemon ended while it ran")
	default:
		e.admit(t)
	}
}

// releaseDependents admits or skips the tasks that need one that has ended.
func (e *Engine) releaseDependents(ended *task) {
	r := ended.run
	if ended.Revived && ended.Status.Good() {
		e.correctSkips(ended)
	}
	for _, name := range ended.names() {
		if ended.Status.Good() {
			if r.lacking[name]--; r.lacking[name] > 0 {
				continue
			}
		}
		dependents := r.dependents[name]
		delete(r.dependents, name)
		for _, t := range dependents {
			t.unmet--
			switch {
			case t.Status != record.Pending || t.Halt != nil:
			case !ended.Status.Good() && !t.doesWithout(name):
				t.Dismissed = ended.Dismissed
				e.finish(t, record.Ending{Status: record.Skipped, Detail: skippedFor(ended)})
			case t.unmet == 0:
				e.admit(t)
			}
		}
	}
}

func skippedFor(need *task) string { return "it needs " + need.spec.ID + ", which did not succeed" }

// correctSkips keeps true the reason of those that were skipped for a task that mail has since
// brought to succeed. They stay skipped, since mail is no order to start other work.
func (e *Engine) correctSkips(mended *task) {
	outdated := skippedFor(mended)
	for _, t := range mended.run.tasks {
		if t.Status == record.Skipped && t.Detail == outdated {
			t.Detail = "it waits for `coppice resume`, now that " + mended.spec.ID + " has succeeded"
			e.changed(t)
		}
	}
}
