package post

import (
	"context"
	"errors"
	"testing"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// The engine sends a wakeup that fell due while no daemon ran as soon as it starts, which is before Serve.
func TestEarlyCallersWaitForServe(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	o := &Office{ctx: ended, served: make(chan struct{})}
	_, listErr := o.Directory(t.Context(), protocol.DirectoryRequest{})
	for _, err := range []error{listErr, o.Tell(t.Context(), record.TaskRef{Run: "abcdef"}.Address(), "id", "Wake up")} {
		if !errors.Is(err, messaging.ErrDisconnected) {
			t.Errorf("an office that ended before it served said: %v", err)
		}
	}
}
