package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/pathglob"
	"coppice/internal/proc"
)

// Setup is a command that readies a slot. It runs once for each new slot, and
// again when it or one of its inputs has changed. What it makes never lands.
type Setup struct {
	Command string
	// Inputs are globs over tracked paths. One without a slash matches at any
	// depth, and one that matches a folder matches all below it.
	Inputs []string
}

// SetupError reports a setup command that failed.
type SetupError struct{ Output string }

func (e *SetupError) Error() string { return "setup: " + e.Output }

// setupState is what the last successful setup did. The zero value means that it must run.
type setupState struct {
	Command, Commit string
	// Edits are the changes that git sees; Folders and Ignored, the topmost of those it does not.
	Edits            []git.Edit
	Folders, Ignored []string
	// Populated lists the submodules that had files afterwards.
	Populated []string
	// Submodules holds the trees of those that setup edited, by path.
	Submodules map[string]string
	// Outdated is set when a task may have spoilt what setup made.
	Outdated bool
}

func (s Setup) reads(file string) bool { return pathglob.Match(s.Inputs, file) }

// expireSetup forgets the last setup unless it holds for the new base.
func (s *Slot) expireSetup(ctx context.Context) error {
	last := &s.site.state.Setup
	if last.Command == "" {
		return nil
	}
	edits, err := s.repo.git().Edits(ctx, last.Commit, s.Base())
	outdated := slices.ContainsFunc(edits, func(e git.Edit) bool { return s.lease.Setup.reads(e.Path) || last.edited(e.Path) })
	removed := slices.ContainsFunc(last.Ignored, func(file string) bool { return !disk.Exists(filepath.Join(s.Dir(), file)) })
	if err != nil || last.Outdated || outdated || removed || last.Command != s.lease.Setup.Command || len(last.Submodules) > 0 {
		return s.forgetSetup()
	}
	last.Commit = s.Base()
	return nil
}

func (s *Slot) forgetSetup() error {
	if s.site.state.Setup.Command == "" {
		return nil
	}
	s.site.state.Setup = setupState{}
	return s.site.saveState()
}

func (s *setupState) edit(file string) (git.Edit, bool) {
	i, ok := slices.BinarySearchFunc(s.Edits, file, func(e git.Edit, file string) int { return strings.Compare(e.Path, file) })
	if !ok {
		return git.Edit{}, false
	}
	return s.Edits[i], true
}

func (s *setupState) edited(file string) bool {
	_, ok := s.edit(file)
	return ok
}

func (s *Slot) restoreSetupFolders() error {
	root, err := os.OpenRoot(s.Dir())
	if err != nil {
		return err
	}
	for _, folder := range s.site.state.Setup.Folders {
		err = errors.Join(err, root.MkdirAll(folder, 0o777))
	}
	return errors.Join(err, root.Close())
}

func (s *Slot) setupIsDue() bool {
	return s.lease.Setup.Command != "" && s.site.state.Setup.Command == ""
}

func (s *Slot) runSetup(ctx context.Context) (err error) {
	if !s.setupIsDue() {
		return nil
	}
	output := proc.NewOutput(8 << 10)
	var log io.Writer = output
	if s.lease.Log != nil {
		log = io.MultiWriter(output, s.lease.Log)
	}
	command := proc.Command{Args: proc.Shell(s.lease.Setup.Command), Stdout: log, Stderr: log}
	if s.exposed.Load() {
		err = s.runConfinedSetup(ctx, command)
	} else {
		err = proc.Run(ctx, s, command)
	}
	if _, failed := errors.AsType[*proc.ExitError](err); failed {
		return &SetupError{Output: strings.TrimSpace(fmt.Sprintf("%s\n%v", strings.TrimSpace(output.String()), err))}
	} else if err != nil {
		return err
	}
	if err := s.recordSetup(ctx, true); err != nil {
		return fmt.Errorf("record what setup made: %w", err)
	}
	return nil
}

func (s *Slot) recordSetup(ctx context.Context, succeeded bool) error {
	state := setupState{Command: s.lease.Setup.Command, Commit: s.Base(), Submodules: map[string]string{}, Outdated: !succeeded}
	files, err := s.stage(ctx)
	if err != nil {
		return err
	}
	for _, edited := range files.submodules {
		state.Submodules[edited.path] = edited.tree
	}
	for at := range s.submodules {
		if _, ok := s.submodule(at); ok {
			state.Populated = append(state.Populated, at)
		}
	}
	state.Edits = slices.DeleteFunc(files.edits, func(e git.Edit) bool { return slices.Contains(s.site.state.Included, e.Path) })
	ours := s.checkout(s.site.record(indexFile))
	if state.Folders, err = ours.UntrackedFolders(ctx); err != nil {
		return err
	}
	if state.Ignored, err = ours.Ignored(ctx); err != nil {
		return err
	}
	state.Ignored = slices.DeleteFunc(state.Ignored, func(file string) bool { return slices.Contains(s.site.state.Included, file) })
	if len(state.Edits) > 0 {
		s.site.census = nil
		if err := disk.CopyIndex(files.index, s.site.record(indexFile)); err != nil {
			return err
		}
	}
	s.site.state.Setup = state
	return s.site.saveState()
}

// isOurs reports whether an edit against the base is the doing of setup or of
// .worktreeinclude. exposed says that the task changed what is ignored.
func (s *Slot) isOurs(e git.Edit, exposed bool) bool {
	state := &s.site.state
	if made, ok := state.Setup.edit(e.Path); ok {
		return made.New == e.New || made.Old == git.Entry{}
	}
	if e.Old != (git.Entry{}) {
		return false
	}
	return slices.Contains(state.Included, e.Path) || exposed && slices.ContainsFunc(state.Setup.Ignored, func(made string) bool {
		return e.Path == made || strings.HasSuffix(made, "/") && strings.HasPrefix(e.Path, made)
	})
}
