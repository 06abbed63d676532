package runner

import (
	"errors"
	"time"
)

// Fault says what can be done about an Error.
type Fault int

// The faults.
const (
	Failed    Fault = iota // the task fails
	Missing                // the program is not installed
	LoggedOut              // there is no login, or it has expired
	Limited                // a usage limit: the runner's tasks wait
	Forgotten              // the conversation is gone, so a new one is told the whole story
	Faltered               // a fault within the program that is known to pass, so it is started once more
	Silent                 // the watchdog ended it
	OutOfTurns
)

// Error is a turn that gave no answer.
type Error struct {
	Fault Fault
	// Message is the program's own word, and for LoggedOut also says how to log in.
	Message string
	// Reset is when a usage limit ends, if the program said so.
	Reset time.Time
}

func (e *Error) Error() string { return e.Message }

// HasFault reports whether err is an Error with the fault.
func HasFault(err error, fault Fault) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Fault == fault
}
