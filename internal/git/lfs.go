package git

import (
	"context"
	"path/filepath"
	"regexp"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxPointer is Git LFS's limit on the size of a pointer.
const maxPointer = 1024

const pointerText = `version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n`

var lfsPointer = regexp.MustCompile(`\A` + pointerText)

func lfsPath(commonDir, id string) string {
	return filepath.Join(commonDir, "lfs/objects", id[:2], id[2:4], id)
}

// MissingLFS lists the files to which commit gives Git LFS content that is not under commonDir.
func (r Repo) MissingLFS(ctx context.Context, commonDir, base, commit string) (paths []string, err error) {
	edits, err := r.Edits(ctx, base, commit)
	known := map[string]bool{} // content that was only moved
	for _, e := range edits {
		known[e.Old.ID] = true
	}
	for _, e := range edits {
		if !e.New.IsRegular() || known[e.New.ID] || r.objects.exceeds(e.New.ID, maxPointer) {
			continue
		}
		content, err := r.ReadFile(ctx, commit, e.Path)
		if err != nil {
			return nil, err
		}
		if found := lfsPointer.FindSubmatch(content); found != nil && !exists(lfsPath(commonDir, string(found[1]))) {
			paths = append(paths, e.Path)
		}
	}
	return paths, err
}

// exceeds reports whether an object is known to be larger than limit, without reading it.
func (o *objects) exceeds(id string, limit int64) bool {
	if o == nil || !plumbing.IsHash(id) {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	size, err := o.storer.EncodedObjectSize(plumbing.NewHash(id))
	return err == nil && size > limit
}
