package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"coppice/configs"
	"coppice/orchestrator/internal/record"
)

// noteUncommitted tells of the work in the checkout that a person may expect agents to see: edits, and
// new files that a prompt names. Runs of commands alone are spared the look at every file.
func (d *draft) noteUncommitted(ctx context.Context, taskFile string) {
	if d.repo.Root() == "" || !slices.ContainsFunc(d.specs, func(spec record.Spec) bool { return spec.Prompt != "" }) {
		return
	}
	edited, untracked, _ := d.repo.Uncommitted(ctx) // only for a notice
	unseen := slices.Concat(
		slices.DeleteFunc(edited, func(path string) bool { return path == configs.FileName || path == taskFile }),
		slices.DeleteFunc(untracked, d.noPromptNames()))
	if len(unseen) == 0 {
		return
	}
	files := unseen[0]
	if len(unseen) > 1 {
		files += fmt.Sprintf(" and %d more", len(unseen)-1)
	}
	d.notices = append(d.notices, fmt.Sprintf("agents start from the tip of %s, without what you have not committed: %s", d.run.Target, files))
}

func (d *draft) noPromptNames() func(path string) bool {
	words := map[string]bool{}
	for _, spec := range d.specs {
		for word := range strings.FieldsSeq(spec.Prompt) {
			words[strings.TrimPrefix(strings.TrimLeft(strings.TrimRight(word, "`'\".,;:!?)"), "`'\"(@"), "./")] = true
		}
	}
	return func(path string) bool { return !words[path] }
}
