package sessionslot

import (
	"cmp"
	"context"
	"errors"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/worktree"
)

func (s *Service) enter(ctx context.Context, request protocol.EnterRequest) (none protocol.SessionWorktree, err error) {
	s.sweep(ctx) // a session that has just ended leaves a warm slot
	fresh := &loan{EnterRequest: request, Birth: proc.Birth(request.Program)}
	fresh.Env = nil // it is never stored
	l := s.find(request.Holder, fresh)
	defer l.mu.Unlock()
	if l == fresh {
		if err := s.lend(ctx, l, request.Env); err != nil {
			return none, errors.Join(err, s.forget(l))
		}
	} else if err := s.renew(ctx, l, request.Name); err != nil {
		return none, err
	}
	return s.describe(ctx, l)
}

func (s *Service) lend(ctx context.Context, l *loan, env []string) (err error) {
	lease := l.lease(env)
	if lease.Commit, err = s.Repo.Tip(ctx, l.Target); err != nil {
		return err
	}
	if err := s.save(l); err != nil {
		return err
	}
	l.slot, err = s.Pool.Acquire(ctx, lease)
	return err
}

// renew brings a worktree without work to the tip.
func (s *Service) renew(ctx context.Context, l *loan, name string) error {
	if _, err := s.settle(ctx, l); err != nil {
		return err
	}
	if l.Branch == "" {
		l.Name = name
	}
	tip, err := s.Repo.Tip(ctx, l.Target)
	if err == nil && tip != l.slot.Base() {
		_, err = l.slot.MoveIfClean(ctx, tip)
	}
	return errors.Join(err, s.save(l))
}

func (s *Service) check(ctx context.Context, h protocol.Holder) (none protocol.SessionWorktree, err error) {
	l := s.find(h, nil)
	if l == nil {
		return none, nil
	}
	defer l.mu.Unlock()
	if _, err := s.settle(ctx, l); err != nil {
		return none, err
	}
	if err := s.save(l); err != nil {
		return none, err
	}
	return s.describe(ctx, l)
}

func (s *Service) describe(ctx context.Context, l *loan) (protocol.SessionWorktree, error) {
	view := protocol.SessionWorktree{Dir: l.slot.Dir(), Base: l.slot.Base(), Target: l.Target, Branch: l.Branch, Run: l.Run}
	work, err := l.slot.Snapshot(ctx, "")
	if err == nil && !work.IsZero() {
		view.Paths, err = s.Repo.ChangedPaths(ctx, work)
	}
	return view, err
}

func (s *Service) exit(ctx context.Context, request protocol.ExitRequest) (view protocol.SessionWorktree, err error) {
	l := s.find(request.Holder, nil)
	if l == nil {
		return view, messaging.Refusal("you have no worktree of Coppice's; EnterWorktree gives you one")
	}
	defer l.mu.Unlock()
	if l.Call == request.Call {
		return l.Reply, nil
	}
	landedBy, err := s.settle(ctx, l)
	if err != nil {
		return view, err
	}
	if view, err = s.describe(ctx, l); err != nil {
		return view, err
	}
	switch {
	case l.Run != "" && request.Action == protocol.Land:
		return view, nil
	case l.Run != "":
		return view, messaging.Refusal("run " + l.Run + " is landing this work; wait for it with the action land, or stop it first")
	case request.Action == protocol.Land && len(view.Paths) == 0:
		view.Run = landedBy
	case request.Action == protocol.Land:
		view.Spec, err = s.offer(ctx, l, request)
		view.Run, view.Branch = l.Run, l.Branch
	case request.Action == protocol.Remove && len(view.Paths) > 0 && !request.Discard:
		err = messaging.Refusal(toolbox.WouldDiscard(view.Paths).Error())
	default:
		view.Branch, err = s.empty(ctx, l, request)
	}
	if err != nil {
		return view, err
	}
	l.Call, l.Reply = request.Call, view
	return view, s.save(l)
}

// empty keeps or discards the work, and returns the branch that has it, if any does.
func (s *Service) empty(ctx context.Context, l *loan, request protocol.ExitRequest) (branch string, err error) {
	work, err := l.slot.Snapshot(ctx, "")
	switch {
	case err != nil:
	case request.Action == protocol.Remove && request.Discard:
		return "", s.dispose(ctx, l, work)
	default:
		_, err = s.keep(ctx, l, work)
	}
	if err != nil {
		return "", err
	}
	branch = l.Branch // shed forgets it
	return branch, s.shed(ctx, l, work)
}

// offer puts the work on its branch, where it is if the landing fails, and returns the task that lands it.
func (s *Service) offer(ctx context.Context, l *loan, request protocol.ExitRequest) (*record.Spec, error) {
	work, message, err := l.slot.Offer(ctx, "", request.Message)
	if rejection, ok := errors.AsType[*worktree.Rejection](err); ok {
		return nil, messaging.Refusal(toolbox.NotQueued(rejection.Output).Error())
	}
	if err != nil || work.IsZero() {
		return nil, err
	}
	paths, err := s.Repo.ChangedPaths(ctx, work)
	if err != nil {
		return nil, err
	}
	if err := s.putOnBranch(ctx, l, work); err != nil {
		return nil, err
	}
	l.Run = request.Run
	return &record.Spec{ID: l.Name, Message: message, Given: &record.Given{Change: work, ByModel: true, Branch: l.Branch, Paths: paths}}, nil
}

// keep puts work on the loan's branch, and reports whether it was not there yet.
func (s *Service) keep(ctx context.Context, l *loan, work worktree.Change) (news bool, err error) {
	more, err := s.Repo.Beyond(ctx, l.Kept, work)
	if err != nil || more.IsZero() {
		return false, err
	}
	return true, s.putOnBranch(ctx, l, work)
}

func (s *Service) putOnBranch(ctx context.Context, l *loan, work worktree.Change) error {
	branch, err := s.Repo.Keep(ctx, l.ID, l.Name, work.Commit, l.Kept.Commit)
	if err != nil {
		return err
	}
	l.Branch, l.Kept = branch, work
	return s.save(l)
}

// settle acts on the end of the run that lands the work. It returns the run, if that succeeded.
func (s *Service) settle(ctx context.Context, l *loan) (landedBy string, err error) {
	if l.Run == "" {
		return "", nil
	}
	history, err := record.Load(ctx, s.bus, l.Run)
	if err != nil || history.Run.Status == record.Running {
		return "", err
	}
	if history.Run.Status == record.Succeeded {
		if err := s.dispose(ctx, l, l.Kept); err != nil {
			return "", err
		}
		landedBy = history.Run.ID
	}
	l.Run = ""
	return landedBy, s.save(l)
}

// dispose is shed for work that needs no branch any more.
func (s *Service) dispose(ctx context.Context, l *loan, done worktree.Change) error {
	branch, at := l.Branch, l.Kept.Commit
	if err := s.shed(ctx, l, done); err != nil || branch == "" {
		return err
	}
	return s.Repo.DeleteBranch(ctx, branch, at)
}

// shed takes done out of the worktree. What comes next gets a branch of its own.
func (s *Service) shed(ctx context.Context, l *loan, done worktree.Change) error {
	tip, _ := s.Repo.Tip(ctx, l.Target) // if the target is gone, the worktree stays at its base
	if _, err := l.slot.Shed(ctx, done, cmp.Or(tip, l.slot.Base())); err != nil {
		return err
	}
	l.Branch, l.Kept = "", worktree.Change{}
	return nil
}
