package loop

import "sync"

// Events tells an agent of what goes on beside its turns, such as a command in
// the background. They live in memory, like the processes that they tell of.
// The zero value is ready, and safe for concurrent use.
type Events struct {
	mu      sync.Mutex
	waiting []Input
	holds   int
	changed chan struct{}
}

// Post has in enter the transcript before the model's next turn.
func (e *Events) Post(in Input) { e.change(func() { e.waiting = append(e.waiting, in) }) }

// Hold keeps the agent from finishing until release is called: a model that
// ends its turn meanwhile waits for an event, or for mail.
func (e *Events) Hold() (release func()) {
	e.change(func() { e.holds++ })
	return sync.OnceFunc(func() { e.change(func() { e.holds-- }) })
}

func (e *Events) change(apply func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	apply()
	if e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
}

// take returns what was posted. While the agent is held, it also returns a
// channel that is closed at the next change.
func (e *Events) take() (posted []Input, held <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	posted, e.waiting = e.waiting, nil
	if e.holds == 0 {
		return posted, nil
	}
	if e.changed == nil {
		e.changed = make(chan struct{})
	}
	return posted, e.changed
}
