// Package eval holds the ten small tasks of `coppice eval`, and scores a run of them.
package eval

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/txtar"

	"coppice/configs"
	"coppice/internal/proc"
)

// TaskFile is the name of the task file in a Stage.
const TaskFile = "tasks.yaml"

//go:embed project.txtar
var project []byte

// Stage is a scratch repository. Its environment has the user's keys and
// configuration file, but none of their git settings, instructions or hooks.
// No other model, as a fallback or a reviewer, has a part in the score.
type Stage struct {
	Dir string
	Env []string

	root string
}

// Prepare makes the repository, with tasks for agents of a type.
func Prepare(ctx context.Context, env []string, agent string) (*Stage, error) {
	root, err := os.MkdirTemp("", "coppice-eval-")
	if err != nil {
		return nil, err
	}
	s := &Stage{Dir: filepath.Join(root, "repo"), root: root}
	s.Env = append(proc.Without(env, "COPPICE_GATE", "COPPICE_SETUP", "COPPICE_TARGET", "COPPICE_LAND", "COPPICE_REMOTE",
		"COPPICE_FALLBACK_MODEL", "COPPICE_REVIEW", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
		"XDG_STATE_HOME="+filepath.Join(root, "state"), "CLAUDE_CONFIG_DIR="+filepath.Join(root, "claude"),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Coppice eval", "GIT_AUTHOR_EMAIL=eval@example.com", "GIT_COMMITTER_NAME=Coppice eval", "GIT_COMMITTER_EMAIL=eval@example.com")
	if err := s.makeRepository(ctx, agent); err != nil {
		return nil, errors.Join(fmt.Errorf("make the evaluation's repository: %w", err), s.Remove())
	}
	return s, nil
}

func (s *Stage) makeRepository(ctx context.Context, agent string) error {
	defaults, _, err := configs.Load(configs.Sources{})
	if err != nil {
		return err
	}
	// A change to the tests would wait for a person, and so never lands.
	protected, _ := json.Marshal(append(defaults.Protected, "tests/**")) // text always encodes
	kind, _ := json.Marshal(agent)
	files := txtar.Parse(bytes.ReplaceAll(project, []byte("    check:"), fmt.Appendf(nil, "    agent: %s\n    check:", kind)))
	files.Files = append(files.Files, txtar.File{Name: configs.FileName, Data: fmt.Appendf(nil,
		"{target: main, gate: sh tests/gate.sh, setup: '', land: merge, remote: '', fallback_model: '', review: '', max_turns: 25, protected: %s}\n", protected)})
	if err := txtar.Write(files, s.Dir); err != nil {
		return err
	}
	return s.shell(ctx, "sh tests/gate.sh record && git init -q -b main && git add . && git commit -q -m 'Set the tasks'")
}

func (s *Stage) shell(ctx context.Context, command string) error {
	output := proc.NewOutput(4 << 10)
	err := proc.Run(ctx, proc.NewGroup(s.root), proc.Command{Args: proc.Shell(command), Dir: s.Dir, Env: s.Env, Stdout: output, Stderr: output})
	if err != nil {
		return fmt.Errorf("%w %s", err, output)
	}
	return nil
}

// Remove deletes the repository and its worktrees.
func (s *Stage) Remove() error { return os.RemoveAll(s.root) }
