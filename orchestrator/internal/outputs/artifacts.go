package outputs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	maxBytes    = 16 << 20
	maxRunBytes = 256 << 20
	maxPerRun   = 1000
	// shownBytes of an artifact fit in a tool's result.
	shownBytes = 60 << 10
)

// keep stores the content before what lists it.
func (s *Store) keep(ctx context.Context, request protocol.ArtifactRequest) (none record.Artifact, err error) {
	a, task := request.Artifact, request.Attempt.TaskRef
	if a.Agent, err = s.Runs.Holder(request.Attempt); err != nil {
		return none, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	kept, err := record.LoadArtifacts(ctx, s.Bus, task.Run)
	if err != nil {
		return none, err
	}
	if request.Replaces != "" {
		at := slices.IndexFunc(kept, func(old record.Artifact) bool { return old.ID == request.Replaces && old.Task == task.Task })
		if at < 0 {
			return none, refusal("you have kept no artifact %.80q; leave url out to keep a new one", request.Replaces)
		}
		a.Name = kept[at].Name
	}
	a.Name, a.Title, a.Description = safeName(a.Name), fmt.Sprintf("%.200s", a.Title), fmt.Sprintf("%.2000s", a.Description)
	a.ID, a.Run, a.Task, a.Bytes, a.Time = idOf("a", task, a.Name), task.Run, task.Task, int64(len(request.Content)), time.Now()
	others := slices.DeleteFunc(slices.Clone(kept), func(old record.Artifact) bool { return old.ID == a.ID })
	if err := checkRoom(a, others); err != nil {
		return none, err
	}
	content, entry := record.ContentKey(a.Run, a.ID), record.ArtifactKey(a.Run, a.ID)
	if err := record.Contents.Add(ctx, s.Bus, content, request.Content); err != nil {
		return none, err
	}
	if err := record.Artifacts.Add(ctx, s.Bus, entry, a); err != nil {
		return none, err
	}
	if len(others) < len(kept) {
		return a, errors.Join(record.Contents.KeepLast(ctx, s.Bus, content, 1), record.Artifacts.KeepLast(ctx, s.Bus, entry, 1))
	}
	s.Runs.Notify(a.Run, "there are artifacts; `coppice artifacts "+a.Run+"` lists them")
	return a, nil
}

// safeName returns a name that, when it is saved, stays in its folder and means nothing to git.
func safeName(name string) string {
	name = path.Clean(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\\' {
			return '_'
		}
		return r
	}, name))
	if !filepath.IsLocal(name) || len(name) > 255 {
		name = path.Base(name)
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if part = strings.ToValidUTF8(part[max(0, len(part)-250):], ""); strings.Trim(part, ".") == "" || strings.EqualFold(part, ".git") {
			part = "_" + part
		}
		parts[i] = part
	}
	return path.Join(parts...)
}

func checkRoom(a record.Artifact, others []record.Artifact) error {
	total := a.Bytes
	for _, other := range others {
		total += other.Bytes
	}
	switch {
	case a.Bytes > maxBytes:
		return refusal("%s is larger than the limit of %d MiB", a.Name, maxBytes>>20)
	case total > maxRunBytes || len(others) >= maxPerRun:
		return refusal("a run may keep %d artifacts, of %d MiB in all, and has no room for %s", maxPerRun, maxRunBytes>>20, a.Name)
	}
	return nil
}

func (s *Store) list(ctx context.Context, ref record.AttemptRef) ([]record.Artifact, error) {
	if _, err := s.Runs.Holder(ref); err != nil {
		return nil, err
	}
	return record.LoadArtifacts(ctx, s.Bus, ref.Run)
}

func (s *Store) read(ctx context.Context, request protocol.TextRequest) ([]byte, error) {
	kept, err := s.list(ctx, request.Attempt)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(kept, func(a record.Artifact) bool { return a.ID == request.Text })
	if at < 0 {
		return nil, refusal("the run has no artifact %.80q; the action list shows their urls", request.Text)
	}
	content, err := kept[at].Load(ctx, s.Bus)
	if len(content) > shownBytes {
		content = fmt.Appendf(content[:shownBytes], "\n[… %d more bytes]", len(content)-shownBytes)
	}
	return content, err
}
