package overlap

import (
	"context"
	"maps"
	"slices"
	"strings"

	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// author is an agent, or all the sessions in one checkout. Copies may leave the loop.
type author struct {
	key     string
	members []record.Party
	standing
	gate worktree.Gate
	// elsewhere is set for a checkout of another clone.
	elsewhere bool
	// delta is nil while there is no work, or none has been seen.
	delta *repository.Delta
	// tip is that of landing, to be compared with delta, or "" if that would mislead.
	tip string
}

// standing is what decides with whom an author is compared.
type standing struct {
	// target is the branch that the work is meant for, and landing the one that it grows from.
	target  string
	landing worktree.Target
	// atWork is set for those who read their mail.
	atWork, queued, byModel bool
}

func (a author) listens() bool { return a.atWork }

// meets reports whether the two authors' work will come together. The queue itself compares what waits in it.
func (a author) meets(b author) bool {
	return (!a.queued || !b.queued) && (a.isFor(b.target) || a.isFor(b.landing.Branch))
}

func (a author) isFor(branch string) bool { return a.target == branch || a.landing.Branch == branch }

// authors returns those who have work, in a stable order.
func (s *Service) authors() (authors []author) {
	for _, t := range s.trees {
		if t.delta != nil {
			authors = append(authors, t.author)
		}
	}
	slices.SortFunc(authors, func(a, b author) int { return strings.Compare(a.key, b.key) })
	return authors
}

// callRoll brings the trees in line with who is there.
func (s *Service) callRoll(ctx context.Context, edits []protocol.EditNotice) error {
	tasks, err := s.Engine.Unfinished()
	if err != nil {
		return err
	}
	present, watched := map[string]bool{}, map[record.Address]bool{}
	for root, members := range s.sessionsByCheckout(ctx) {
		t := s.trees[root]
		s.changed = s.changed || !slices.Equal(t.members, members)
		t.members, present[root] = members, true
		for _, member := range members {
			watched[member.Address] = true
		}
	}
	for _, task := range tasks {
		watched[task.Party.Address] = true
	}
	for _, task := range tasks {
		if !watched[task.Lander] { // or else its work is still in that one's worktree
			present[s.enrolTask(ctx, task).key] = true
		}
	}
	for key, t := range s.trees {
		if !present[key] {
			t.close()
			delete(s.trees, key)
			s.changed = true
		}
	}
	for _, notice := range edits {
		if t := s.trees[string(notice.Attempt.Address())]; t != nil && t.running && t.attempt == notice.Attempt {
			t.hear(notice)
		}
	}
	return nil
}

func (s *Service) enrolTask(ctx context.Context, task engine.Unfinished) *tree {
	key := string(task.Party.Address)
	t := s.trees[key]
	isNew := t == nil
	if isNew {
		t = &tree{author: author{key: key, members: []record.Party{task.Party}, gate: task.Gate}}
		s.trees[key] = t
	}
	now := standing{
		target: task.Target, landing: task.Landing,
		atWork: task.Running && task.ReadsMail, queued: task.Queued, byModel: task.ByModel,
	}
	if !isNew && t.standing == now && t.attempt == task.Attempt && t.running == task.Running {
		return t
	}
	// Until a new attempt has been seen, what the last one left stands for its work.
	t.standing, t.attempt, t.running, t.progress, t.tip = now, task.Attempt, task.Running, progress{}, ""
	t.delta, t.known, s.changed = nil, !task.Running, true
	if !task.Work.IsZero() {
		var err error
		if t.delta, err = s.Repo.Delta(ctx, task.Work); err != nil && ctx.Err() == nil {
			s.Log.Printf("overlaps: %s: %v", task.Party.FullName(), err)
		}
	}
	return t
}

// sessionsByCheckout groups the live sessions, and starts to watch the checkouts that are new.
func (s *Service) sessionsByCheckout(ctx context.Context) map[string][]record.Party {
	groups, inUse := map[string][]record.Party{}, map[string]bool{}
	sessions := s.Post.Sessions()
	s.enrolElsewhere(ctx, sessions, groups)
	for _, session := range sessions {
		if !session.Live || session.Elsewhere || session.Dir == "" {
			continue
		}
		folder, opened := s.folders[session.Dir]
		if !opened {
			var err error
			if folder, err = s.Repo.OpenFolder(ctx, session.Dir, s.indexes()); err != nil && ctx.Err() == nil {
				s.Log.Printf("overlaps: %s is not watched: %v", session.Party().FullName(), err)
			}
			s.folders[session.Dir] = folder
		}
		if inUse[session.Dir] = true; folder == nil {
			continue
		}
		if s.trees[folder.Root()] == nil {
			s.trees[folder.Root()] = s.newCheckout(ctx, folder)
		}
		groups[folder.Root()] = append(groups[folder.Root()], session.Party())
	}
	maps.DeleteFunc(s.folders, func(dir string, _ *repository.Folder) bool { return !inUse[dir] })
	for _, members := range groups {
		slices.SortFunc(members, func(a, b record.Party) int { return strings.Compare(a.Name, b.Name) })
	}
	return groups
}

func (s *Service) newSessionTree(ctx context.Context, key string) *tree {
	target, gate := s.SessionTarget(ctx)
	return &tree{
		author: author{key: key, gate: gate, standing: standing{target: target.Branch, landing: target, atWork: true, byModel: true}},
		home:   target,
	}
}

func (s *Service) newCheckout(ctx context.Context, folder *repository.Folder) *tree {
	t := s.newSessionTree(ctx, folder.Root())
	t.stale = true
	t.watch = newWatch(folder, func() { s.post(func() { t.stale = true }) })
	return t
}

// tip is where a target was when its stamp was read.
type tip struct{ stamp, commit string }

// readTips notices landings, also the user's own commits.
func (s *Service) readTips(ctx context.Context) {
	tips := map[worktree.Target]tip{}
	for _, t := range s.trees {
		for _, target := range []worktree.Target{t.landing, t.home} {
			if _, read := tips[target]; read || target.Branch == "" {
				continue
			}
			now, known := s.tips[target]
			if stamp := s.Repo.TipStamp(target); !known || stamp != now.stamp {
				now.stamp = stamp
				now.commit, _ = s.Repo.Tip(ctx, target) // a branch that is not there has no landings
			}
			tips[target] = now
		}
	}
	for _, t := range s.trees {
		switch current := tips[t.landing].commit; {
		case t.isCheckout():
			// Its base depends on the targets, so it gets its tip with the snapshot.
			t.stale = t.stale || t.delta != nil && hasNews(s.tips, tips)
		case t.known && t.tip != current && (t.justSeen || !t.stale && !t.looking):
			t.tip, s.changed = current, s.changed || t.delta != nil
		}
		t.justSeen = false
	}
	s.tips = tips
}

func hasNews(before, now map[worktree.Target]tip) bool {
	for target, tip := range now {
		if tip.commit != before[target].commit {
			return true
		}
	}
	return false
}
