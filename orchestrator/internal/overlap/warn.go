package overlap

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
)

// news is what one reader has yet to hear of one other author, or of a target. In the conflicts, Ours is the reader's.
type news struct {
	ours, theirs author
	conflicts    []repository.Conflict
}

func (n news) clash(reader record.Party, c repository.Conflict) clash {
	return clash{Reader: reader.Address, Ours: n.ours.key, Theirs: n.theirs.key, Path: c.Path}
}

// sides returns a pair's conflicts as each of the two sees them.
func (p *pair) sides() [2]news {
	conflicts := p.standingConflicts()
	mirrored := slices.Clone(conflicts)
	for i, c := range mirrored {
		mirrored[i].Ours, mirrored[i].Theirs = c.Theirs, c.Ours
	}
	return [2]news{{p.a, p.b, conflicts}, {p.b, p.a, mirrored}}
}

// warn sends each reader one message with all its new clashes, and tells the people who follow their runs.
func (s *Service) warn(ctx context.Context) error {
	s.forgetSettled()
	unheard, notices := map[record.Party][]news{}, map[string][]string{}
	for _, p := range s.pairs {
		if len(p.conflicts) > 0 && s.gather(p, unheard) {
			for _, run := range runsOf(p) {
				notices[run] = append(notices[run], noticeOf(p))
			}
		}
	}
	var sending errgroup.Group
	for reader, all := range unheard {
		sending.Go(func() error { return s.Post.Warn(ctx, reader.Address, rand.Text(), warning(reader, all)) })
	}
	err := errors.Join(sending.Wait(), s.ledger.save())
	for run, texts := range notices {
		for _, text := range capped(texts, "more such warnings; see `coppice overlaps`") {
			s.Engine.Notify(run, text)
		}
	}
	return err
}

// gather adds what is new in a pair to what its readers have yet to hear, and reports whether anything is.
func (s *Service) gather(p *pair, unheard map[record.Party][]news) (some bool) {
	for _, side := range p.sides() {
		if !side.ours.atWork || !s.trees[side.ours.key].known {
			continue
		}
		for _, reader := range side.ours.members {
			fresh := news{ours: side.ours, theirs: side.theirs}
			for _, c := range side.conflicts {
				if key := side.clash(reader, c); s.ledger.isNews(key, len(c.Ours)) {
					s.ledger.note(key, len(c.Ours))
					fresh.conflicts = append(fresh.conflicts, c)
				}
			}
			if len(fresh.conflicts) > 0 {
				unheard[reader], some = append(unheard[reader], fresh), true
			}
		}
	}
	return some
}

// forgetSettled drops from the ledger the clashes whose authors have gone, or are seen to conflict no longer.
func (s *Service) forgetSettled() {
	pairs := map[[2]string]*pair{}
	for _, p := range s.pairs {
		pairs[[2]string{p.a.key, p.b.key}], pairs[[2]string{p.b.key, p.a.key}] = p, p
	}
	s.ledger.forget(func(c clash) bool {
		ours, theirs := s.trees[c.Ours], s.trees[c.Theirs]
		if ours == nil || theirs == nil && c.Theirs != "" {
			return true
		}
		if !ours.atWork || !ours.known || theirs != nil && !theirs.known || theirs == nil && ours.tip == "" && ours.delta != nil {
			return false // the pair has not been compared
		}
		p := pairs[[2]string{c.Ours, c.Theirs}]
		return p == nil || p.merged && !slices.ContainsFunc(p.conflicts, func(now repository.Conflict) bool { return now.Path == c.Path })
	})
}

func runsOf(p *pair) (runs []string) {
	for _, member := range slices.Concat(p.a.members, p.b.members) {
		if member.Run != "" && !slices.Contains(runs, member.Run) {
			runs = append(runs, member.Run)
		}
	}
	return runs
}
