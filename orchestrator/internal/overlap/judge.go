package overlap

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const (
	// likelyTurn bounds the time that one step spends on pairs whose edits touch, so that new snapshots get their turn.
	likelyTurn = 500 * time.Millisecond
	// spareTurn is spent in each spareEvery on the others, which conflict only in rare cases, such as under a merge driver.
	spareTurn, spareEvery = 100 * time.Millisecond, 500 * time.Millisecond
)

// pair is two authors who share a path. The second has no members if it stands for what has landed.
type pair struct {
	a, b   author
	shared []string
	key    string
	verdict
	// givenUp is set when git could not merge them. Newer snapshots make a new pair.
	givenUp bool
}

// verdict is what is known of two versions of some files.
type verdict struct {
	near, merged bool
	conflicts    []repository.Conflict
}

// standingConflicts leaves out the files that the queue would regenerate.
func (p *pair) standingConflicts() []repository.Conflict {
	return slices.DeleteFunc(slices.Clone(p.conflicts), func(c repository.Conflict) bool {
		return p.a.gate.Rebuilds(c.Path) && p.b.gate.Rebuilds(c.Path)
	})
}

// judge remembers what its latest pairs needed, so that a pair is merged again only when a shared file has changed.
type judge struct {
	repo     *repository.Repo
	verdicts map[string]verdict
	landed   map[worktree.Change]*repository.Delta
}

func newJudge(repo *repository.Repo) *judge { return &judge{repo: repo} }

// clone returns a judge for another goroutine.
func (j *judge) clone() *judge {
	return &judge{repo: j.repo, verdicts: maps.Clone(j.verdicts), landed: maps.Clone(j.landed)}
}

// pairUp returns the pairs that have a wanted author. It starts no process.
func (j *judge) pairUp(ctx context.Context, authors []author, wanted func(author) bool) (pairs []*pair, err error) {
	verdicts, landed := map[string]verdict{}, map[worktree.Change]*repository.Delta{}
	add := func(a, b author) {
		p := &pair{a: a, b: b}
		if p.shared, p.key = a.delta.Shared(b.delta); len(p.shared) == 0 {
			return
		}
		var known bool
		if p.verdict, known = j.verdicts[p.key]; !known {
			p.near = a.delta.Near(ctx, b.delta, p.shared)
		}
		pairs, verdicts[p.key] = append(pairs, p), p.verdict
	}
	for _, a := range authors {
		if !wanted(a) || a.tip == "" || a.tip == a.delta.Base {
			continue
		}
		span := worktree.Change{Base: a.delta.Base, Commit: a.tip}
		since := cmp.Or(landed[span], j.landed[span])
		if since == nil {
			var unread error
			if since, unread = j.repo.Since(ctx, span.Base, span.Commit); unread != nil {
				err = unread
				continue
			}
		}
		landed[span] = since
		add(a, author{standing: standing{landing: a.landing}, gate: a.gate, delta: since})
	}
	for _, places := range sharing(authors, wanted) {
		add(authors[places[0]], authors[places[1]])
	}
	j.verdicts, j.landed = verdicts, landed
	return pairs, err
}

// sharing returns, in order, the places of the authors who meet and have a path in common.
func sharing(authors []author, wanted func(author) bool) [][2]int {
	byPath := map[string][]int{}
	for i, a := range authors {
		for _, path := range a.delta.Paths() {
			byPath[path] = append(byPath[path], i)
		}
	}
	found := map[[2]int]bool{}
	for _, places := range byPath {
		for _, i := range places {
			if !wanted(authors[i]) {
				continue
			}
			for _, k := range places {
				if k != i && authors[i].meets(authors[k]) {
					found[[2]int{min(i, k), max(i, k)}] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(x, y [2]int) int { return cmp.Or(x[0]-y[0], x[1]-y[1]) })
}

// merge gives pairs their verdicts, so many at once, and starts none after the
// deadline unless that is zero. It returns those that git could not merge.
func (j *judge) merge(ctx context.Context, pairs []*pair, atOnce int, deadline time.Time) (failed []*pair, err error) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, p := range pairs {
		if !deadline.IsZero() && time.Now().After(deadline) {
			pairs = pairs[:i]
			break
		}
		group.Go(func() (err error) {
			p.conflicts, err = p.a.delta.Conflicts(ctx, p.b.delta)
			p.merged = err == nil
			return err
		})
	}
	err = group.Wait()
	for _, p := range pairs {
		if j.verdicts[p.key] = p.verdict; !p.merged {
			failed = append(failed, p)
		}
	}
	return failed, err
}

func unmerged(pairs []*pair, keep func(*pair) bool) []*pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return p.merged || !keep(p) })
}

// mergeSome works off the pairs that have no verdict, and reports whether there were any.
func (s *Service) mergeSome(ctx context.Context) (some bool, err error) {
	due, atOnce, turn := unmerged(s.pairs, func(p *pair) bool { return p.near && !p.givenUp }), runtime.NumCPU(), likelyTurn
	if len(due) > 0 {
		defer s.nudge()
	} else if time.Now().After(s.nextSpare) {
		due, atOnce, turn = unmerged(s.pairs, func(p *pair) bool { return !p.givenUp }), 1, spareTurn
	}
	if len(due) == 0 {
		return false, nil
	}
	s.nextSpare = time.Now().Add(spareEvery)
	failed, err := s.judge.merge(ctx, due, atOnce, time.Now().Add(turn))
	for _, p := range failed {
		// Snapshots are not pinned: one that git gc has pruned is simply taken again.
		p.givenUp = true
		s.trees[p.a.key].retake()
		s.trees[p.b.key].retake()
	}
	return true, err
}
