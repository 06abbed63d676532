package orchestrator

import (
	"testing"
	"time"

	"coppice/orchestrator/internal/protocol"
)

func TestWhichLaterBuildReplacesADaemon(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		later, running string
		replaces       bool
	}{
		{"v0.2.0", "v0.1.0", true},
		{"v0.1.0", "v0.2.0", false},
		{"v0.1.0", "v0.1.0", false},
		{"v0.1.0+dirty", "v0.2.0", false},
		{"v0.1.0+dirty", "v0.1.0+dirty", true},
		{"v0.1.0+dirty", "v0.1.0", true},
		{"v0.1.0", "v0.1.0+dirty", true},
		{"devel", "v0.1.0", true},
	} {
		later, running := protocol.Build{Version: c.later, Time: time.Unix(2, 0)}, protocol.Build{Version: c.running, Time: time.Unix(1, 0)}
		if got := isNewer(later, running); got != c.replaces {
			t.Errorf("%s after %s: %v", c.later, c.running, got)
		}
	}
}
