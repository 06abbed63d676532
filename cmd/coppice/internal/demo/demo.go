// Package demo sets the stage for `coppice demo`: a scratch repository with
// real tests, and a played-back model.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/rogpeppe/go-internal/txtar"

	"coppice/internal/playback"
	"coppice/internal/proc"
)

// Goal is what the coordinator is given.
const Goal = "Teach the greeter French and German, and add a farewell."

var (
	//go:embed project.txtar
	project []byte
	//go:embed script.yaml
	script []byte
)

// Stage is a repository, and an environment that holds nothing of the user's but the PATH.
type Stage struct {
	Dir string
	Env []string

	root  string
	play  *play
	model *playback.Server
}

// Prepare makes the repository and starts the model's server.
func Prepare(ctx context.Context) (*Stage, error) {
	play, err := parsePlay(script)
	if err != nil {
		return nil, err
	}
	s := &Stage{play: play}
	if s.root, err = os.MkdirTemp("", "coppice-demo-"); err != nil {
		return nil, err
	}
	if s.model, err = playback.Start(play.reply); err != nil {
		return nil, errors.Join(err, os.Remove(s.root))
	}
	s.Dir, s.Env = filepath.Join(s.root, "greeter"), slices.Concat(s.model.Env(), s.environment())
	if err := s.makeRepository(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("make the demo's repository: %w", err), s.Close(false))
	}
	return s, nil
}

func (s *Stage) environment() []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.root, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Coppice demo", "GIT_AUTHOR_EMAIL=demo@example.com",
		"GIT_COMMITTER_NAME=Coppice demo", "GIT_COMMITTER_EMAIL=demo@example.com",
	}
	if _, err := proc.LookPath("go", env); err != nil {
		return append(env, "COPPICE_GATE=sh test.sh")
	}
	env = append(env, "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS="+goFlags())
	cache := os.Getenv("GOCACHE")
	if dir, err := os.UserCacheDir(); cache == "" && err == nil {
		cache = filepath.Join(dir, "go-build")
	}
	if !filepath.IsAbs(cache) || s.letSandboxWrite(cache) != nil {
		return append(env, "COPPICE_GATE=go test ./...")
	}
	// A sandbox starts with an empty build cache, and most of the demo would go on compiling the
	// standard library. All the code that the gate runs here is ours, so it may use the user's.
	return append(env, `COPPICE_GATE=GOCACHE="$WARM_CACHE" go test ./...`, "WARM_CACHE="+cache)
}

// letSandboxWrite puts dir in the configuration of the demo's own home.
func (s *Stage) letSandboxWrite(dir string) error {
	settings := filepath.Join(s.root, ".config", "coppice")
	return errors.Join(os.MkdirAll(dir, 0o777), os.MkdirAll(settings, 0o700),
		os.WriteFile(filepath.Join(settings, "config.yaml"), fmt.Appendf(nil, "sandbox: {writable: [%q]}\n", dir), 0o600))
}

// goFlags lets the gate use the standard library as it was compiled for this binary, if that was on this machine.
func goFlags() string {
	flags := "-buildvcs=false -vet=off"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-trimpath", Value: "true"}) {
		flags += " -trimpath"
	}
	return flags
}

func (s *Stage) makeRepository(ctx context.Context) error {
	if err := txtar.Write(txtar.Parse(project), s.Dir); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "-q", "-b", "main"}, {"add", "."}, {"commit", "-q", "-m", "Greet in English"}} {
		if err := s.Git(ctx, io.Discard, args...); err != nil {
			return err
		}
	}
	return nil
}

// Saw tells the played-back agents of something that has happened, for which one of them may be waiting.
func (s *Stage) Saw(text string) { s.play.see(text) }

// Git runs git in the repository.
func (s *Stage) Git(ctx context.Context, out io.Writer, args ...string) error {
	complaint := proc.NewOutput(4 << 10)
	err := proc.Run(ctx, proc.NewGroup(s.root), proc.Command{
		Args: append([]string{"git", "--no-pager"}, args...), Dir: s.Dir, Env: s.Env, Stdout: out, Stderr: complaint,
	})
	if err != nil {
		return fmt.Errorf("git %s: %w %s", args[0], err, complaint)
	}
	return nil
}

// Close stops the model's server, and removes the scratch folder unless keep is set.
func (s *Stage) Close(keep bool) error {
	s.model.Close()
	if keep {
		return nil
	}
	return os.RemoveAll(s.root)
}
