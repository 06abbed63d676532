package engine

import (
	"fmt"
	"slices"
	"strings"

	"coppice/internal/pathglob"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// offer queues finished work, or first holds it for a reviewer, and then for a person.
func (e *Engine) offer(t *task) {
	if e.setAside(t) || !e.passesReview(t) {
		return
	}
	r, why := t.run, "The run holds every change for review."
	protected := t.protectedPaths(e.jobFiles)
	if len(protected) > 0 {
		why = "A model changed what controls agents, hooks or jobs: " + listPaths(protected) + "."
	}
	switch {
	case len(protected) == 0 && !r.Review:
		e.enqueue(t)
	case r.Unattended || !r.Review && r.config.PermissionMode == "dontAsk":
		e.finish(t, record.Failure(record.ReasonReview, "it needs a person's approval, and nobody can be asked\n"+why))
	default:
		e.leaveLine(t)
		subject, _, _ := strings.Cut(t.Message, "\n")
		index := e.file(t, t.ref().ChangeID(), record.Ask{
			Kind: record.AskReview, Text: fmt.Sprintf("%s\n%s\nFiles: %s", subject, why, listPaths(t.Paths)),
		})
		t.Status, t.Clashed, t.activity = record.Waiting, false, "waiting for a person: review "+protocol.AskID(r.ID, index)
		e.changed(t)
	}
}

// protectedPaths ignores case, as some file systems do, and counts a folder that
// is replaced by a file or a link.
func (t *task) protectedPaths(also []string) []string {
	if !t.spec.ByModel() || t.run.config.PermissionMode == "bypassPermissions" {
		return nil
	}
	globs := slices.Concat(t.run.config.Protected, also)
	for i, glob := range globs {
		globs[i] = strings.ToLower(glob)
	}
	return slices.DeleteFunc(slices.Clone(t.Paths), func(path string) bool {
		path = strings.ToLower(path)
		holdsOne := func(glob string) bool { return strings.HasPrefix(pathglob.FromRoot(glob), path+"/") }
		return !pathglob.Match(globs, path) && !slices.ContainsFunc(globs, holdsOne)
	})
}

func (e *Engine) reviewed(t *task, answer record.Answer) {
	if answer.Approved {
		e.enqueue(t)
		return
	}
	e.finish(t, record.Failure(record.ReasonReview, strings.TrimSuffix("denied by "+answer.By+": "+answer.Text, ": ")))
}

// Protect has every run treat these paths as protected, in place of those given before.
func (e *Engine) Protect(paths []string) {
	patterns := make([]string, len(paths))
	for i, path := range paths {
		patterns[i] = pathglob.Literal(path)
	}
	e.post(func() { e.jobFiles = patterns })
}
