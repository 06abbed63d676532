package repository

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"coppice/internal/git"
	"coppice/worktree"
)

// WriteBundle writes a git bundle of what commit adds to the history of have, in which
// unknown commits are passed over. If it adds nothing, nothing is written.
func (r *Repo) WriteBundle(ctx context.Context, w io.Writer, commit string, have []string) (wrote bool, err error) {
	if wrote, err = r.git.WriteBundle(ctx, w, commit, have); err != nil {
		return false, fmt.Errorf("bundle %.10s: %w", commit, err)
	}
	return wrote, nil
}

// ReadBundle takes in a bundle of commit, and fails unless the commit is then complete. The caller pins it.
func (r *Repo) ReadBundle(ctx context.Context, bundle io.Reader, commit string) error {
	return takingIn(commit, r.git.ReadBundle(ctx, bundle, commit, false))
}

// ReadUntrusted is ReadBundle for what a worker or a session may have written. It refuses objects that `git fsck` would.
func (r *Repo) ReadUntrusted(ctx context.Context, bundle io.Reader, commit string) error {
	return takingIn(commit, r.git.ReadBundle(ctx, bundle, commit, true))
}

func takingIn(commit string, err error) error {
	if err != nil {
		return fmt.Errorf("take in %.10s: %w", commit, err)
	}
	return nil
}

// ReadChange is ReadUntrusted for work that is to land. It also refuses
// a commit that does not descend from its base, and what CheckLFS does.
func (r *Repo) ReadChange(ctx context.Context, bundle io.Reader, c worktree.Change) error {
	descends, err := false, r.git.ReadBundle(ctx, bundle, c.Commit, true)
	if err == nil && git.IsID(c.Base) {
		descends, err = r.git.IsAncestor(ctx, c.Base, c.Commit)
	}
	if err == nil && !descends {
		err = errors.New("it was not made on the base that it names")
	}
	if err != nil {
		return takingIn(c.Commit, err)
	}
	return r.CheckLFS(ctx, c)
}

// WriteLFS writes the Git LFS content that goes with a bundle, as far as this clone has it.
func (r *Repo) WriteLFS(ctx context.Context, w io.Writer, commit string, have []string) error {
	return r.git.WriteLFS(ctx, r.CommonDir(), w, commit, have)
}

// ReadLFS checks and stores what WriteLFS wrote, and returns what follows it.
func (r *Repo) ReadLFS(in io.Reader) (rest io.Reader, err error) {
	buffered := bufio.NewReader(in)
	return buffered, git.ReadLFS(r.CommonDir(), buffered)
}

// CheckLFS refuses a change that points at new Git LFS content which this clone lacks.
func (r *Repo) CheckLFS(ctx context.Context, c worktree.Change) error {
	paths, err := r.git.MissingLFS(ctx, r.CommonDir(), c.Base, c.Commit)
	if len(paths) > 0 {
		return fmt.Errorf("%q points at Git LFS content that did not come with it; `git lfs fetch` gets it into the orchestrator's clone", paths[0])
	}
	return err
}

// Landmarks returns recent commits, as the have of a first WriteBundle in another clone.
func (r *Repo) Landmarks(ctx context.Context) ([]string, error) {
	return r.git.Newest(ctx, 256, "refs/coppice-remotes")
}

// Mirror returns the target under which another clone keeps what it has been told of t's
// tip. It is no branch there, so it cannot be confused with that clone's own.
func Mirror(t worktree.Target) worktree.Target {
	return worktree.Target{Branch: t.Branch, Remote: "orchestrator:" + t.Remote}
}

// SetTip records the tip of a Mirror.
func (r *Repo) SetTip(ctx context.Context, mirror worktree.Target, commit string) error {
	if !git.IsID(commit) || mirror.Remote == "" || git.IsRemoteName(mirror.Remote) {
		return fmt.Errorf("%.64q cannot be recorded as the tip of %s", commit, mirror.Branch)
	}
	return r.git.SetRef(ctx, git.TipRef(mirror.Remote, mirror.Branch), commit)
}
