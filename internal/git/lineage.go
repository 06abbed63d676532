package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Lineage returns commit and its latest ancestors, n in all.
func (r Repo) Lineage(ctx context.Context, commit string, n int) ([]string, error) {
	out, err := r.run(ctx, "rev-list", "--max-count="+strconv.Itoa(n), "--end-of-options", commit, "--")
	return strings.Fields(out), err
}

// Present returns those of the full ids that are commits here.
func (r Repo) Present(ctx context.Context, ids []string) ([]string, error) {
	if ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !IsID(id) }); len(ids) == 0 {
		return nil, nil
	}
	out, err := r.do(ctx, call{args: []string{"rev-list", "--no-walk", "--ignore-missing", "--stdin", "--"}, stdin: strings.Join(ids, "\n") + "\n"})
	return strings.Fields(out), err
}
