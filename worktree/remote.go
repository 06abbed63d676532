package worktree

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"coppice/worktree/internal/git"
)

// RemoteError is a fetch or a push that did not succeed. Its text says what to do.
type RemoteError struct {
	Target Target
	Err    error
}

// urlSecret matches the user and password of a URL.
var urlSecret = regexp.MustCompile(`://[^/@\s]+@`)

func (e *RemoteError) Error() string {
	advice := "check the network and your credentials with `git ls-remote " + e.Target.Remote + "`, then try again"
	switch {
	case errors.Is(e.Err, ErrNotFound):
		advice = "push the branch first, or choose another target"
	case errors.Is(e.Err, git.ErrRefused):
		advice = "if the branch is protected, use `land: pr` or `land: branch`; otherwise mend what is reported above and try again"
	}
	return urlSecret.ReplaceAllString(fmt.Sprintf("%s on %s: %v\n%s", e.Target.Branch, e.Target.Remote, e.Err, advice), "://")
}

func (e *RemoteError) Unwrap() error { return e.Err }

var remoteName = regexp.MustCompile(`^\w[\w-]*$`)

// ref holds the target's tip, or what was last seen of it.
func (t Target) ref() string {
	switch {
	case t.Remote == "":
		return branchPrefix + t.Branch
	case remoteName.MatchString(t.Remote):
		return "refs/remotes/" + t.Remote + "/" + t.Branch
	}
	return "refs/coppice-remotes/" + digest(t.Remote, t.Branch) // a URL has no tracking branches
}

// Tip returns the commit of the local branch, or the last known one of the
// remote's, or ErrNotFound. It uses no network, and mostly no process.
func (r *Repo) Tip(ctx context.Context, t Target) (string, error) {
	return r.git.ReadRef(ctx, t.ref())
}

// Fetch learns the tip of a target that has a remote, or returns a *RemoteError.
func (r *Repo) Fetch(ctx context.Context, t Target) error {
	if t.Remote == "" {
		return nil
	}
	return remoteError(ctx, t, r.asUser().FetchBranch(ctx, t.Remote, t.Branch, t.ref()))
}

// Push sends a local branch to a remote, never by force, or returns a *RemoteError.
func (r *Repo) Push(ctx context.Context, remote, branch string) error {
	err := r.push(ctx, remote, branchPrefix+branch, branch)
	return remoteError(ctx, Target{Branch: branch, Remote: remote}, err)
}

func (r *Repo) push(ctx context.Context, remote, source, branch string) error {
	if err := r.asUser().PushReceivedLFS(ctx, r.CommonDir(), remote, source); err != nil {
		return err
	}
	return r.asUser().PushBranch(ctx, remote, source, branch)
}

func (r *Repo) asUser() git.Repo {
	if r.at.Root == "" {
		return r.git
	}
	return r.git.From(r.at.Root)
}

func remoteError(ctx context.Context, t Target, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &RemoteError{Target: t, Err: err}
}

// push moves the remote's branch, and then the local one if that is safe.
func (b *batch) push(m git.BranchMove, entries []*entry) error {
	if err := b.user.push(b.ctx, b.target.Remote, m.To, m.Branch); err != nil {
		if err := b.checkFailedPush(m, err); err != nil {
			return err
		}
	}
	if b.checkTip() == nil {
		_ = b.user.git.SwapRef(b.ctx, b.target.ref(), m.To, m.From) // git did not track it; failing that, the next fetch will
	}
	if err := b.follow(m); err != nil {
		text := fmt.Sprintf("landed on %s, but the local %s was left as it is: %v", urlSecret.ReplaceAllString(b.target.Remote, "://"), m.Branch, err)
		b.report(entries, Progress{Kind: Note, Text: text})
	}
	return nil
}

// checkFailedPush asks the remote what happened: the push may have arrived
// although its answer was lost, or a colleague may have been quicker.
func (b *batch) checkFailedPush(m git.BranchMove, pushErr error) error {
	if err := b.user.Fetch(b.ctx, b.target); err != nil {
		if !errors.Is(pushErr, git.ErrRefused) {
			pushErr = fmt.Errorf("%w\nwhether the push arrived could not be checked", pushErr)
		}
		return remoteError(b.ctx, b.target, pushErr)
	}
	tip, err := b.user.Tip(b.ctx, b.target)
	if err != nil {
		return err
	}
	if tip == m.From {
		return remoteError(b.ctx, b.target, pushErr)
	}
	if arrived, err := b.user.git.IsAncestor(b.ctx, m.To, tip); arrived || err != nil {
		return err
	}
	return git.ErrMoved
}

// follow fast-forwards the local branch, if there is one, to what was pushed.
func (b *batch) follow(m git.BranchMove) (err error) {
	if m.From, err = b.user.Tip(b.ctx, Target{Branch: m.Branch}); errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if behind, err := b.user.git.IsAncestor(b.ctx, m.From, m.To); err != nil {
		return err
	} else if !behind {
		return errors.New("it has commits that the remote lacks; run `git pull --rebase`")
	}
	return b.lander.move(b.ctx, b.user.git, m)
}
