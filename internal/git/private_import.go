package git

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"coppice/internal/disk"
)

func (p *Private) importObjects(ctx context.Context) error {
	mirror := p.mirror().gitDir
	if err := Mirror(p.GitDir(), ".", mirror, p.sample, p.common); err != nil {
		return err
	}
	return p.common.takeObjects(ctx, mirror)
}

// importHead detaches HEAD where it is inside, and takes the lines of the reflog that name real commits.
func (p *Private) importHead(ctx context.Context) error {
	head, err := p.mirror().Resolve(ctx, "HEAD")
	if err == nil {
		err = p.shared.SetHead(ctx, head)
	}
	if err != nil && !errors.Is(err, ErrNotFound) { // as on a branch without a commit
		return err
	}
	log, _ := disk.ReadIn(p.GitDir(), "logs/HEAD") // either may be missing
	merging, _ := disk.ReadIn(p.GitDir(), "MERGE_HEAD")
	commits, err := p.common.commitsAmong(ctx, strings.Fields(log+" "+merging))
	if err != nil {
		return err
	}
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if f := strings.Fields(line); len(f) > 2 && (commits[f[0]] || strings.Trim(f[0], "0") == "") && commits[f[1]] {
			kept.WriteString(line)
		}
	}
	if merging, _, _ = strings.Cut(merging, "\n"); !commits[merging] {
		merging = ""
	}
	return errors.Join(writeIn(p.shared.gitDir, "logs/HEAD", kept.String()), setMergeHead(p.shared.gitDir, merging))
}

func (r Repo) commitsAmong(ctx context.Context, words []string) (map[string]bool, error) {
	ids := slices.DeleteFunc(words, func(word string) bool { return !IsID(word) })
	out, err := r.do(ctx, call{args: []string{"cat-file", "--batch-check=%(objectname) %(objecttype)"}, stdin: strings.Join(ids, "\n") + "\n"})
	commits := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, ok := strings.CutSuffix(line, " commit\n"); ok {
			commits[id] = true
		}
	}
	return commits, err
}

// importIndex takes the entries that differ, not the file: git checks paths as they
// are added, and would believe a forged index about paths, times and trees.
func (p *Private) importIndex(ctx context.Context) error {
	if disk.CopyIn(p.GitDir(), p.dir, "index") != nil {
		return nil //nolint:nilerr // the index was removed
	}
	inside, insideErr := p.shared.WithIndex(filepath.Join(p.dir, "index")).Index(ctx)
	outside, err := p.shared.Index(ctx)
	if err := errors.Join(insideErr, err); err != nil {
		return err
	}
	stale := make(map[string]IndexEntry, len(outside))
	for _, e := range outside {
		stale[e.Path] = e
	}
	var edits []Edit
	var sparse []string
	for _, e := range inside {
		if stale[e.Path] != e {
			edits = append(edits, Edit{Path: e.Path, New: e.Entry})
			if e.Sparse {
				sparse = append(sparse, e.Path)
			}
		}
		delete(stale, e.Path)
	}
	for _, e := range stale {
		edits = append(edits, Edit{Path: e.Path, Old: e.Entry})
	}
	if err := p.shared.SetEntries(ctx, edits); err != nil || len(sparse) == 0 {
		return err
	}
	return p.shared.change(ctx, joinZ(sparse), "update-index", "--skip-worktree", "-z", "--stdin")
}
