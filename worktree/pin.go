package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const pinPrefix = "refs/coppice/"

// Pin keeps commit from git gc under name, which is generated ids joined by "/".
func (r *Repo) Pin(ctx context.Context, name, commit string) error {
	if err := r.git().SetRef(ctx, pinPrefix+name, commit); err != nil {
		return fmt.Errorf("pin %s: %w", name, err)
	}
	return nil
}

// Pins returns the pins that are named prefix or lie below it. Base is the
// pinned commit's first parent, which for a slot's work is the recorded base.
func (r *Repo) Pins(ctx context.Context, prefix string) (map[string]Change, error) {
	refs, err := r.git().Refs(ctx, pinPrefix+prefix)
	if err != nil {
		return nil, fmt.Errorf("list pins: %w", err)
	}
	pins := make(map[string]Change, len(refs))
	for _, ref := range refs {
		pins[strings.TrimPrefix(ref.Name, pinPrefix)] = Change{Commit: ref.Commit, Base: ref.Parent}
	}
	return pins, nil
}

// Unpin removes the pins that exist among names, and with each the commits that its task made.
func (r *Repo) Unpin(ctx context.Context, names []string) error {
	var refs []string
	for _, name := range names {
		refs = append(refs, pinPrefix+name, extraPrefix+name+commitsSuffix)
	}
	slices.Sort(refs)
	if err := r.git().DeleteRefs(ctx, slices.Compact(refs)); err != nil {
		return fmt.Errorf("unpin: %w", err)
	}
	return nil
}
