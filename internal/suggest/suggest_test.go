package suggest_test

import (
	"strings"
	"testing"

	"coppice/internal/suggest"
)

func TestNearest(t *testing.T) {
	t.Parallel()
	known := []string{"id", "gate", "gate_timeout", "parallel", "budget_usd", "Explore"}
	for word, want := range map[string]string{
		"gaet": "gate", "GATE": "gate", "gate-timeout": "gate_timeout", "timeout": "gate_timeout",
		"parallelism": "parallel", "budget": "budget_usd", "explore": "Explore", "ids": "id",
		"": "", "x": "", "banana": "", strings.Repeat("gate", 1000): "",
	} {
		if got := suggest.Nearest(word, known); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}
