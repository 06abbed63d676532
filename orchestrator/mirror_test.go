package orchestrator

import "testing"

// A poll that waited would stay in the daemon until the run next changed.
func TestPollingAQuietRunDoesNotWait(t *testing.T) {
	t.Parallel()
	s, agent, _ := heldAgent(t)
	m, err := s.mirrorOf(t.Context(), agent.Run)
	s.check(err)
	for seen := m.cursor; ; seen = m.cursor {
		if s.check(s.refresh(t.Context(), m, false)); m.cursor == seen {
			return
		}
	}
}
