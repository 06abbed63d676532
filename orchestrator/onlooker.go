package orchestrator

import (
	"context"
	"errors"
)

// ErrNoDaemon is what an onlooker gets where others would start the daemon.
var ErrNoDaemon = errors.New("the daemon is not running")

// AsOnlooker returns a context whose requests neither start the daemon nor wake
// runs after a crash. It is for programs that poll, and would undo a `daemon stop`.
func AsOnlooker(ctx context.Context) context.Context {
	return withRecovery(ctx, recovery{hold: true, onlooker: true})
}

func isOnlooker(ctx context.Context) bool {
	r, _ := ctx.Value(recoveryKey{}).(recovery)
	return r.onlooker
}
