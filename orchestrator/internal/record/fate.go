package record

import (
	"fmt"
	"strings"
)

// Fate says, in Coppice's own words, how an ended task's change fared.
func (s State) Fate() string {
	switch s.Status {
	case Landed, Kept:
		if s.Commit == "" {
			return "its work is on the branch " + s.Branch + "."
		}
		return fmt.Sprintf("its change landed as %.10s.", s.Commit)
	case Done:
		return "it finished and changed nothing."
	}
	fate := strings.TrimSpace(fmt.Sprintf("%s %s", s.Status, s.Reason)) + ", and nothing of it landed."
	if s.Branch != "" {
		fate += " Its work is on the branch " + s.Branch + "."
	}
	return fate
}
