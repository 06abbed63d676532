package worktree

import (
	"fmt"
	"maps"
)

// withoutLanded decides the changes whose trailers are on the target already,
// and returns those that are known not to be there.
func (b *batch) withoutLanded() (rest []*entry) {
	history := landedChanges{batch: b, commits: map[string]string{}, searched: map[string]bool{}}
	var landed []*entry
	var commits []string
	for _, e := range b.entries {
		switch commit, err := history.find(e); {
		case b.ctx.Err() != nil:
			return nil
		case err != nil:
			b.setBack(fmt.Errorf("look for the change on the target: %w", err), e)
		case commit != "":
			landed, commits = append(landed, e), append(commits, commit)
		default:
			rest = append(rest, e)
		}
	}
	b.deliver(b.conclude(landed, func(i int) Outcome { return Outcome{Verdict: Landed, Commit: commits[i]} }))
	return rest
}

// landedChanges reads the target's trailers, as far back as is needed.
type landedChanges struct {
	*batch
	commits  map[string]string // by change id
	searched map[string]bool   // back to these bases
}

// find returns the commit that landed e, or "".
func (l landedChanges) find(e *entry) (string, error) {
	if !e.MayHaveLanded || e.Change.IsZero() {
		return "", nil
	}
	id, base := trailerValue(e.ID), e.Change.Base
	if l.commits[id] != "" || l.searched[base] {
		return l.commits[id], nil
	}
	landed, err := l.user.git().Landed(l.ctx, base, l.tip)
	maps.Copy(l.commits, landed)
	l.searched[base] = err == nil
	return l.commits[id], err
}
