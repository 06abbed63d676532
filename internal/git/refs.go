package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// BranchPrefix starts the full name of a local branch.
const BranchPrefix = "refs/heads/"

// ErrMoved is returned when a ref does not hold the value that an update expects.
var ErrMoved = errors.New("the ref has moved")

// Resolve returns the commit that revision names, or ErrNotFound.
func (r Repo) Resolve(ctx context.Context, revision string) (string, error) {
	return r.verify(ctx, revision, "^{commit}")
}

func (r Repo) verify(ctx context.Context, revision, suffix string) (string, error) {
	id, err := r.line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+suffix)
	if exited(err, 1) {
		return "", fmt.Errorf("%s: %w", revision, ErrNotFound)
	}
	return id, err
}

// Ref is a ref and what it points at.
type Ref struct {
	Name, Commit string
	// Parent is the commit's first parent.
	Parent string
	// Upstream is the full name of the ref that a branch follows.
	Upstream string
	// Target is the ref that a symbolic ref stands for.
	Target string
}

// Refs lists the refs that are named by a pattern or lie below one.
func (r Repo) Refs(ctx context.Context, patterns ...string) ([]Ref, error) {
	const format = "--format=%(refname)%00%(objectname)%00%(parent)%00%(upstream)%00%(symref)"
	out, err := r.run(ctx, append([]string{"for-each-ref", format, "--"}, patterns...)...)
	if err != nil {
		return nil, err
	}
	var refs []Ref
	for line := range strings.Lines(out) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\x00")
		parent, _, _ := strings.Cut(f[2], " ")
		refs = append(refs, Ref{Name: f[0], Commit: f[1], Parent: parent, Upstream: f[3], Target: f[4]})
	}
	return refs, nil
}

// Branch returns the branch that HEAD is on, or "" if it is detached.
func (r Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	if exited(err, 1) {
		return "", nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// SetRef points ref at commit, whatever it held.
func (r Repo) SetRef(ctx context.Context, ref, commit string) error {
	return r.forceRefs(ctx, "set-ref", [][]string{{"update " + ref, commit, ""}})
}

// SwapRef moves ref from old to commit, or returns ErrMoved. With old "", ref must not exist.
func (r Repo) SwapRef(ctx context.Context, ref, commit, old string) error {
	if old == "" {
		return r.updateRefs(ctx, "create-ref", "create "+ref, commit)
	}
	return r.updateRefs(ctx, "swap-ref", "update "+ref, commit, old)
}

// DeleteRef removes ref if it holds old, or returns ErrMoved.
func (r Repo) DeleteRef(ctx context.Context, ref, old string) error {
	return r.updateRefs(ctx, "delete-ref", "delete "+ref, old)
}

// DeleteRefs removes the refs that exist among refs, in one process.
func (r Repo) DeleteRefs(ctx context.Context, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	var commands [][]string
	for _, ref := range refs {
		commands = append(commands, []string{"delete " + ref, ""})
	}
	return r.forceRefs(ctx, "delete-refs", commands)
}

// forceRefs shares a transaction with other callers. If that fails, for whose sake it may, each goes alone.
func (r Repo) forceRefs(ctx context.Context, write string, commands [][]string) error {
	if ctx.Err() == nil && r.writers.updateRefs(write, commands) == nil {
		return nil
	}
	return r.updateRefs(ctx, write, slices.Concat(commands...)...)
}

var refMoved = regexp.MustCompile(`but expected|reference already exists|unable to resolve reference`)

func (r Repo) updateRefs(ctx context.Context, write string, fields ...string) error {
	_, err := r.do(ctx, call{
		args:  []string{"update-ref", "-m", "coppice", "--no-deref", "-z", "--stdin"},
		stdin: joinZ(fields), write: write, durable: true,
	})
	if said(err, refMoved) {
		return fmt.Errorf("%w: %w", ErrMoved, err)
	}
	return err
}

// BreakLock removes the lock on a ref that only the caller writes.
func (r Repo) BreakLock(ref string) {
	_ = os.Remove(filepath.Join(r.gitDir, ref+".lock")) // if it stays, the write reports it
}

// ReadRef returns the commit of a full ref name, or ErrNotFound. It mostly costs no process.
func (r Repo) ReadRef(ctx context.Context, ref string) (string, error) {
	loose, err := os.ReadFile(filepath.Join(r.gitDir, ref))
	id := strings.TrimSuffix(string(loose), "\n")
	if errors.Is(err, os.ErrNotExist) { // in this order, since git packs a ref before it removes its file
		id = r.packedRef(ref)
	}
	if IsID(id) {
		return id, nil
	}
	return r.Resolve(ctx, ref)
}

// maxPackedRefs is the size up to which reading the whole file costs less than a process.
const maxPackedRefs = 1 << 20

func (r Repo) packedRef(ref string) string {
	if info, err := os.Stat(filepath.Join(r.gitDir, "packed-refs")); err != nil || info.Size() > maxPackedRefs {
		return ""
	}
	before, _, found := strings.Cut(readStateFile(r.gitDir, "packed-refs")+"\n", " "+ref+"\n")
	if !found {
		return ""
	}
	return before[strings.LastIndex(before, "\n")+1:]
}
