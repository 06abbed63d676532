package display

import (
	"fmt"
	"strings"
	"testing"

	"coppice/orchestrator"
)

func TestStatusShowsTheFirstNoticesAsText(t *testing.T) {
	run := orchestrator.Run{Notices: []string{"\x1b[2Jno sandbox:\nbwrap is missing"}}
	for i := range shownNotices + 1 {
		run.Notices = append(run.Notices, fmt.Sprint("later ", i))
	}
	var out strings.Builder
	Status(&out, run)
	for _, want := range []string{"note: no sandbox: bwrap is missing\nnote: later 0\n", "note: later 8\nnote: and 2 more (--json lists all)\nRun "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}
