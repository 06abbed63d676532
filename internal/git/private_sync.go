package git

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"coppice/internal/disk"
)

const marksFile = "marks"

// marks tells which side has changed since the two last agreed. It is stored for crash recovery.
type marks struct{ Head, Index mark }

type mark struct{ Shared, Private string }

var headFiles = []string{"HEAD", "logs/HEAD", "MERGE_HEAD", tableList}

// fingerprint reads only the ends of files: an index ends in its checksum, and a reflog grows.
func fingerprint(dir string, names ...string) string {
	var text strings.Builder
	for _, name := range names {
		file, err := disk.OpenIn(dir, name)
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil {
			tail := make([]byte, min(info.Size(), 64))
			_, _ = file.ReadAt(tail, info.Size()-int64(len(tail)))
			fmt.Fprintf(&text, "%s %d %d %x;", name, info.Size(), info.ModTime().UnixNano(), tail)
		}
		_ = file.Close()
	}
	return text.String()
}

func (p *Private) look() marks {
	return marks{
		Head:  mark{fingerprint(p.shared.gitDir, headFiles...), fingerprint(p.GitDir(), headFiles...)},
		Index: mark{fingerprint(filepath.Split(p.shared.index)), fingerprint(p.GitDir(), "index")},
	}
}

func (p *Private) agreed() (m marks) {
	content, _ := os.ReadFile(filepath.Join(p.dir, marksFile))
	_ = json.Unmarshal(content, &m) // without marks, everything counts as changed
	return m
}

func (p *Private) agree(m marks) error {
	content, err := json.Marshal(m)
	return errors.Join(err, os.WriteFile(filepath.Join(p.dir, marksFile), content, 0o600))
}

// Push makes the directory if need be, and gives it HEAD and the index where they have changed outside.
func (p *Private) Push(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.made() {
		if err := p.create(ctx); err != nil {
			return err
		}
	}
	was, now := p.agreed(), p.look()
	return p.export(ctx, was, now.Head.Shared != was.Head.Shared, now.Index.Shared != was.Index.Shared)
}

// Follow drops what happened to HEAD and the index inside since the last Pull, and renews the user's refs.
func (p *Private) Follow(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.made() {
		return nil
	}
	was, now := p.agreed(), p.look()
	return errors.Join(p.copyRefs(ctx), p.export(ctx, was, now.Head != was.Head, now.Index != was.Index))
}

func (p *Private) export(ctx context.Context, m marks, head, index bool) error {
	if !head && !index {
		return nil
	}
	if head {
		if err := p.exportHead(ctx); err != nil {
			return err
		}
		m.Head = p.look().Head
	}
	if index {
		file, err := os.Open(p.shared.index)
		if err != nil {
			return err
		}
		if err := errors.Join(disk.WriteIn(p.GitDir(), "index", file), file.Close()); err != nil {
			return err
		}
		m.Index = p.look().Index
	}
	return p.agree(m)
}

func (p *Private) exportHead(ctx context.Context) (err error) {
	admin := Admin(p.shared.gitDir)
	head := admin.read("HEAD")
	if !IsID(head) {
		if head, err = p.shared.Resolve(ctx, "HEAD"); err != nil {
			return err
		}
	}
	log, _ := os.ReadFile(admin.Path("logs/HEAD")) // it may be empty or missing
	return errors.Join(writeIn(p.GitDir(), "HEAD", head+"\n"), writeIn(p.GitDir(), "logs/HEAD", string(log)), setMergeHead(p.GitDir(), admin.MergeHead()))
}

func setMergeHead(gitDir, commit string) error {
	if !IsID(commit) {
		return os.RemoveAll(filepath.Join(gitDir, "MERGE_HEAD"))
	}
	return writeIn(gitDir, "MERGE_HEAD", commit+"\n")
}

// Pull gives the worktree's own git directory the commits, HEAD and index from inside,
// where they have changed. What git finds corrupt is passed over: the files still hold the work.
func (p *Private) Pull(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.made() {
		return nil
	}
	m, now := p.agreed(), p.look()
	head, index := now.Head.Private != m.Head.Private, now.Index.Private != m.Index.Private
	if !head && !index {
		return nil
	}
	err := p.importObjects(ctx)
	if err == nil && head {
		err = p.importHead(ctx)
		m.Head = mark{p.look().Head.Shared, now.Head.Private}
	}
	if err == nil && index {
		err = p.importIndex(ctx)
		m.Index = mark{p.look().Index.Shared, now.Index.Private}
	}
	if _, corrupt := errors.AsType[*Error](err); corrupt {
		return disk.Remove(p.mirror().gitDir)
	} else if err != nil {
		return err
	}
	return p.agree(m)
}
