package findings

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"coppice/orchestrator/internal/record"
)

const (
	maxPerReport = 32
	maxBytes     = 8 << 10

	confirmed = "CONFIRMED"
)

// Clean returns findings as they are stored, with paths from the root of the
// worktree dir. Its error tells a model what to correct.
func Clean(given []record.Finding, dir string) ([]record.Finding, error) {
	if len(given) > maxPerReport {
		return nil, fmt.Errorf("a call takes at most %d findings; report the worst first, and the rest in another call", maxPerReport)
	}
	cleaned := make([]record.Finding, len(given))
	for i, f := range given {
		if dir != "" {
			f.File = strings.TrimPrefix(f.File, dir+"/")
		}
		f.File, f.Summary, f.FailureScenario = path.Clean(f.File), strings.TrimSpace(f.Summary), strings.TrimSpace(f.FailureScenario)
		f.Severity, f.Verdict, f.Outcome = cmp.Or(strings.ToLower(f.Severity), record.Important), strings.ToUpper(f.Verdict), strings.ToLower(f.Outcome)
		f.ShortSummary, f.Category = fmt.Sprintf("%.60s", strings.TrimSpace(f.ShortSummary)), strings.ToLower(strings.TrimSpace(f.Category))
		if err := check(f); err != nil {
			return nil, fmt.Errorf("nothing was recorded, because of finding %d: %w", i+1, err)
		}
		cleaned[i] = f
	}
	return cleaned, nil
}

func check(f record.Finding) error {
	switch {
	case len(f.File)+len(f.Summary)+len(f.FailureScenario)+len(f.Category)+len(f.Branch) > maxBytes:
		return fmt.Errorf("it is longer than the limit of %d KiB", maxBytes>>10)
	case f.File == "." || !filepath.IsLocal(f.File):
		return errors.New("file must be a path from the repository's root")
	case f.Summary == "" || f.FailureScenario == "":
		return errors.New("it needs a summary and a failure_scenario")
	case f.Line < 0:
		return errors.New("lines are counted from 1")
	case !slices.Contains(severities, f.Severity):
		return errors.New("severity must be important, pre_existing or nit")
	case !slices.Contains([]string{"", confirmed, "PLAUSIBLE"}, f.Verdict):
		return errors.New("verdict must be CONFIRMED or PLAUSIBLE")
	case !slices.Contains([]string{"", record.Fixed, record.LeftAsItIs, record.NoChangeNeeded}, f.Outcome):
		return errors.New("outcome must be fixed, skipped or no_change_needed")
	}
	return nil
}
