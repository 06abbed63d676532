package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"coppice/orchestrator/internal/record"
)

// GateLog returns the output so far of one of a run's gate runs, which are
// numbered from 1 in the order of the events that start them.
func (c *Client) GateLog(ctx context.Context, run string, number int) ([]byte, error) {
	var logs []string
	err := c.Events(ctx, EventsRequest{Run: run}, func(e Event) {
		if e.Kind == record.GateEvent && e.Status == Running {
			logs = append(logs, e.Log)
		}
	})
	if err != nil {
		return nil, err
	} else if number < 1 || number > len(logs) {
		return nil, badInput(fmt.Errorf("there is no gate run %d; the run has had %d", number, len(logs)))
	}
	output, err := c.readGateLog(logs[number-1])
	if errors.Is(err, fs.ErrNotExist) {
		return nil, badInput(errors.New("the log has made room for newer ones, or is on the orchestrator's machine"))
	}
	return output, err
}

// readGateLog heeds only the last part of the path, which on a cluster is another machine's word.
func (c *Client) readGateLog(path string) ([]byte, error) {
	return os.ReadFile(filepath.Join(c.home.GateLogs(), filepath.Base(path)))
}
