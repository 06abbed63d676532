package jobs

import (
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
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/keys"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

// refresh follows the configuration's files and the user's trust. While a file
// has a mistake, the last good settings hold. An error is the store's.
func (s *Service) refresh() error {
	defer s.listen()
	sources := configs.Sources{Root: s.Place.Root, Env: s.Place.Env}
	stamp := stampOf(append(configs.Files(sources), s.Place.LedgerPath()))
	if stamp == s.stamp {
		return nil
	}
	s.stamp, s.problems = stamp, nil
	standing, err := s.Place.Standing()
	var config configs.Config
	if sources.Trusted = standing.Trusted(); err == nil {
		config, _, err = configs.Load(sources)
	}
	if err != nil {
		s.complain(err)
		return nil
	}
	s.config = config
	// Another branch's file may lack jobs that the default branch's has.
	return s.declare(config.Jobs, s.Place.TrustsNothing() || !s.offDefaultBranch())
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

func (s *Service) offDefaultBranch() bool {
	current, currentErr := s.Repo.CurrentBranch(s.ctx)
	usual, err := s.Repo.DefaultBranch(s.ctx)
	return errors.Join(currentErr, err) == nil && usual != "" && current != usual
}

// declare brings the stored jobs in line with the declared ones. If the list is
// complete, a job that it lacks is paused, and so keeps its history.
func (s *Service) declare(declared []configs.Job, complete bool) error {
	names := map[string]bool{}
	for _, d := range declared {
		names[d.Name] = true
		if err := s.declareOne(d); errors.Is(err, messaging.ErrDisconnected) {
			return err
		} else if err != nil {
			s.complain(fmt.Errorf("%s: %w", d.Source, err))
		}
	}
	for _, j := range s.byID {
		if complete && j.Declared && !names[j.Name] && j.step.PausedFor != undeclared {
			j.step.PausedBefore = j.step.PausedFor
			if err := s.pause(j, undeclared); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) declareOne(d configs.Job) (err error) {
	definition, j := Declared(d, s.Place.Root), s.byName[d.Name]
	definition.Gate = s.config.Gate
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
		Goal: d.Goal, Agent: d.Agent, Path: d.File, Timeout: time.Duration(d.Timeout), Review: d.Review, Flags: d.Flags, Declared: true,
	}
	if d.File != "" {
		definition.File = filepath.Join(root, d.File)
	}
	return definition
}

// WithKeys returns env and the variables that the user keeps for unattended runs. After an error it returns env.
func WithKeys(ctx context.Context, procs proc.Launcher, root string, env []string, from configs.Keys) ([]string, error) {
	source := keys.Source{File: authority.Place{Env: env}.Expand([]string{from.File})[0], Command: from.Command}
	variables, err := source.Read(ctx, procs, cmp.Or(root, "/"), env)
	return slices.Concat(env, variables), err
}
