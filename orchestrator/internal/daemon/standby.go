package daemon

import (
	"context"
	"time"
)

// AwaitVacancy returns when no daemon holds the home.
func (h Home) AwaitVacancy(ctx context.Context) error {
	for h.locked() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(checkEvery):
		}
	}
	return nil
}
