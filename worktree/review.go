package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/git"
)

// Rejection says why work goes back to its author.
type Rejection struct {
	// Hook is set when one of the user's commit hooks refused.
	Hook bool
	// Output is for the author to read.
	Output string
	Paths  []string
}

func (r *Rejection) Error() string { return r.Output }

// Review readies finished work for the queue. It ends the slot's processes,
// refuses added conflict markers and edits inside submodules, and runs the user's
// commit hooks on the whole change; a refusal is a *Rejection. It returns the message
// as the hooks left it. For "" that starts as the messages of the task's own
// commits, or else the lease's subject.
//
// Release pins what Review passed, unless the slot was used in between. So after
// a Review that passed, write no file in Dir without calling Review again.
func (s *Slot) Review(ctx context.Context, message string) (string, error) {
	err := s.exclusive("review change", func() error {
		s.reviewed = nil
		if err := s.stopProcesses(); err != nil {
			return err
		}
		w, err := s.gather(ctx, fresh)
		if err != nil {
			return err
		}
		w.message = cmp.Or(message, w.message)
		if len(w.edits) > 0 {
			if err := s.inspect(ctx, &w); err != nil {
				return err
			}
		}
		s.reviewed, message = &w, w.message
		return nil
	})
	if err != nil {
		return "", err
	}
	return message, nil
}

func (s *Slot) inspect(ctx context.Context, w *work) error {
	if len(w.files.submodules) > 0 {
		return s.rejectSubmodules(w.files.submodules)
	}
	marked, err := s.addedMarkers(ctx, *w)
	if err != nil {
		return err
	}
	if len(marked) > 0 {
		return &Rejection{Paths: marked, Output: "conflict markers are left in " + strings.Join(marked, ", ") +
			". Resolve the conflicts. If a file is meant to hold such lines, give it another conflict-marker-size in .gitattributes."}
	}
	return s.runHooks(ctx, w)
}

func (s *Slot) rejectSubmodules(edited []editedSubmodule) *Rejection {
	r := &Rejection{}
	for _, sub := range edited {
		_, where, ref := s.submoduleKeeper(sub.path)
		r.Paths = append(r.Paths, sub.path)
		r.Output += fmt.Sprintf("submodule %s has edits or commits that its remote lacks; they are kept as %s in %s.\n", sub.path, ref, where)
	}
	r.Output += "Only a pointer to a commit on a submodule's remote can land. Undo those edits, or push them there first."
	return r
}

// addedMarkers lists the files that have more conflict markers than they had.
func (s *Slot) addedMarkers(ctx context.Context, w work) (paths []string, err error) {
	known := map[string]bool{} // content that was only moved
	for _, e := range w.edits {
		known[e.Old.ID] = true
	}
	for _, e := range w.edits {
		if !e.New.IsRegular() || known[e.New.ID] {
			continue
		}
		content, err := s.readText(ctx, w, e.Path)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(content, []byte("<<<<<<<")) && !bytes.Contains(content, []byte(">>>>>>>")) || !marker.Match(content) {
			continue
		}
		size, err := s.checkout(cmp.Or(w.files.index, s.site.record(indexFile))).MarkerSize(ctx, e.Path)
		if err != nil {
			return nil, err
		}
		var old []byte
		if e.Old != (git.Entry{}) {
			old, _ = s.repo.git().ReadFile(ctx, w.history.base, e.Path) // a submodule has no content
		}
		if countMarkers(content, size) > countMarkers(old, size) {
			paths = append(paths, e.Path)
		}
	}
	return paths, nil
}

// maxText is the size beyond which a file is not searched for markers.
const maxText = 32 << 20

// readText returns a file of the work, or nothing if it is not text.
func (s *Slot) readText(ctx context.Context, w work, path string) (content []byte, err error) {
	file := filepath.Join(s.Dir(), path)
	switch info, statErr := os.Lstat(file); {
	case statErr == nil && info.Size() > maxText:
	case statErr == nil && len(w.history.leftBehind) == 0:
		content, err = os.ReadFile(file)
	default:
		content, err = s.repo.git().ReadFile(ctx, w.tree, path)
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, err
	}
	return content, err
}

// A line of ======= alone is not counted: it also underlines headings.
var marker = regexp.MustCompile(`(?m)^(<{7,}|>{7,}) `)

func countMarkers(content []byte, size int) (count int) {
	for _, found := range marker.FindAll(content, -1) {
		if len(found) == size+1 {
			count++
		}
	}
	return count
}
