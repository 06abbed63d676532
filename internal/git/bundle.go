package git

import (
	"context"
	"strings"
)

// Bundle saves refs in file, less the history of exclude. In a shallow clone it
// also leaves out the oldest commits, whose parents it could not supply.
func (r Repo) Bundle(ctx context.Context, file string, refs []string, exclude string) error {
	revisions := strings.Join(refs, "\n") + "\n"
	if known := append(r.shallowCommits(), strings.Fields(exclude)...); len(known) > 0 {
		revisions += "^" + strings.Join(known, "\n^") + "\n"
	}
	_, err := r.do(ctx, call{args: []string{"bundle", "create", "--quiet", file, "--stdin"}, stdin: revisions})
	return err
}

func (r Repo) shallowCommits() []string { return strings.Fields(Admin(r.gitDir).read("shallow")) }

// IsShallow reports whether r lacks old history.
func (r Repo) IsShallow() bool { return len(r.shallowCommits()) > 0 }
