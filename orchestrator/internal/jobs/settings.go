package jobs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/notice"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/scheduler"
	"coppice/worktree"
)

// refresh follows the configuration's files and the user's trust. While a file
// has a mistake, the last good settings hold. An error is the store's.
func (s *Service) refresh() error {
	defer func() {
		s.Configured(s.config)
		s.triggers.Follow(s.config.Cron.Listen)
	}()
	stamp := stampOf(append(configs.Files(s.Place.Sources()), s.Place.LedgerPath(), filepath.Join(s.Place.CommonDir, "HEAD")))
	if stamp == s.stamp {
		return nil
	}
	s.stamp, s.problems = stamp, nil
	place := PlaceOn(s.ctx, s.Repo, s.Place, "")
	sources := place.Sources()
	standing, err := place.Standing()
	var config configs.Config
	if sources.Trusted = standing.Trusted(); err == nil {
		config, _, err = configs.Load(sources)
	}
	if err != nil {
		s.complain(err)
		return nil
	}
	s.config = config
	return s.declare(config.Jobs)
}

// PlaceOn gives the checkout the configuration file of a branch, or for "" of the
// default one, if it has another's. So jobs do not change with what is checked out.
// Whatever git cannot tell leaves the checkout's own in force.
func PlaceOn(ctx context.Context, repo *repository.Repo, place authority.Place, branch string) authority.Place {
	if branch == "" {
		branch, _ = repo.DefaultBranch(ctx)
	}
	tip, err := repo.Tip(ctx, worktree.Target{Branch: branch})
	if err != nil {
		return place
	}
	committed, err := repo.ReadFile(ctx, tip, configs.FileName)
	onDisk, _ := os.ReadFile(filepath.Join(place.Root, configs.FileName))
	if err != nil || place.Root != "" && bytes.Equal(committed, onDisk) { // the usual case, which costs no process
		return place
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return place
	}
	if checkedOut, _ := repo.ReadFile(ctx, head, configs.FileName); !bytes.Equal(committed, checkedOut) {
		place.Config = append([]byte{}, committed...)
	}
	return place
}

func stampOf(paths []string) string {
	var stamp strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(&stamp, info.Size(), info.ModTime().UnixNano())
		}
		stamp.WriteByte(';')
	}
	return stamp.String()
}

func (s *Service) complain(err error) {
	s.Log.Print(err)
	s.problems = append(s.problems, err.Error())
}

// declare brings the stored jobs in line with the declared ones. One that is
// gone is paused, and so keeps its history.
func (s *Service) declare(declared []configs.Job) error {
	names := map[string]bool{}
	for _, d := range declared {
		names[d.Name] = true
		if err := s.declareOne(d); errors.Is(err, messaging.ErrDisconnected) {
			return err
		} else if err != nil {
			s.complain(fmt.Errorf("%s: %w", d.Source, err))
		}
	}
	var gone []string
	for _, j := range s.byID {
		if !j.Declared || names[j.Name] || j.step.PausedFor == undeclared {
			continue
		}
		if j.step.PausedBefore = j.step.PausedFor; j.status() == active {
			gone = append(gone, j.Name)
		}
		if err := s.pause(j, undeclared); err != nil {
			return err
		}
	}
	if slices.Sort(gone); len(gone) > 0 {
		s.notify(notice.Notice{Event: "job_paused", Title: "Jobs are paused", Text: "These are no longer declared, or wait for `coppice trust`: " + strings.Join(gone, ", ")})
	}
	return nil
}

func (s *Service) declareOne(d configs.Job) (err error) {
	definition, j := Declared(d, s.Place.Root), s.byName[d.Name]
	if j != nil {
		if !j.Declared {
			return fmt.Errorf("the name %q is taken by a job that is not declared; remove that one, or rename this", d.Name)
		}
		definition.ID, definition.Since, definition.TZ = j.ID, j.Since, cmp.Or(definition.TZ, j.TZ)
	}
	if _, err := Tidy(&definition, s.Place.Env); err != nil {
		return err
	}
	if j == nil || !reflect.DeepEqual(definition, j.Job) {
		if j, err = s.define(j, definition, s.Place.Env); err != nil {
			return err
		}
	}
	if j.step.PausedFor != undeclared {
		return nil
	}
	if j.step.PausedFor, j.step.PausedBefore = j.step.PausedBefore, ""; j.step.PausedFor != "" {
		return s.pause(j, j.step.PausedFor)
	}
	return s.resume(j)
}

// Declared returns the definition of a job from the repository's file.
func Declared(d configs.Job, root string) record.Job {
	definition := record.Job{
		ID: NewID(), Name: d.Name, Cron: d.Cron, TZ: d.TZ, Once: d.Once, CatchUp: scheduler.CatchUp(d.CatchUp), Overlap: scheduler.Overlap(d.Overlap),
		Goal: d.Goal, Agent: d.Agent, Path: d.File, Recipe: d.Recipe, Inputs: d.Inputs, Timeout: time.Duration(d.Timeout), Review: d.Review, Flags: d.Flags, Declared: true,
	}
	if d.File != "" {
		definition.File = filepath.Join(root, d.File)
	}
	return definition
}
