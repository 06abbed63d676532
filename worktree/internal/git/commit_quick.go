package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"coppice/internal/killpoint"
	"coppice/worktree/internal/disk"
)

// CommitNewTree is CommitTree for a tree that has just been written, on one parent. It mostly
// starts no process, and its times may be a second old.
func (r Repo) CommitNewTree(ctx context.Context, tree, parent, message string) (id string, err error) {
	// Unlike commit-tree, hash-object would not notice that git gc has taken the tree.
	loose := objectID.MatchString(tree) && disk.Exists(filepath.Join(r.gitDir, "objects", tree[:2], tree[2:]))
	if r.writers != nil && loose && objectID.MatchString(parent) && utf8.ValidString(message) {
		if who, err := r.writers.identities.of(ctx, r); err == nil {
			content := fmt.Appendf(nil, "tree %s\nparent %s\nauthor %s\ncommitter %s\n\n%s", tree, parent, who.author, who.committer, asMessage(message))
			killpoint.Reach("before-commit-tree")
			err = r.writers.commits.use(func(h *helper) (err error) {
				id, err = h.store(content)
				return err
			})
			killpoint.Reach("after-commit-tree")
			if err == nil {
				return id, nil
			}
		}
	}
	return r.CommitTree(ctx, NewCommit{Tree: tree, Parents: []string{parent}, Message: message})
}

// identities remembers the latest signatures for a moment.
type identities struct {
	mu     sync.Mutex
	latest identity
}

type identity struct {
	author, committer string
	env               []string
	expires           time.Time
}

func (i *identities) of(ctx context.Context, r Repo) (who identity, err error) {
	// Coppice's own variables differ from task to task, and mean nothing to git.
	who.env = slices.DeleteFunc(slices.Clone(r.env), func(variable string) bool { return strings.HasPrefix(variable, "COPPICE_") })
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Now().Before(i.latest.expires) && slices.Equal(i.latest.env, who.env) {
		return i.latest, nil
	}
	if who.author, who.committer, err = r.signatures(ctx); err == nil {
		who.expires = time.Now().Add(time.Second)
		i.latest = who
	}
	return who, err
}
