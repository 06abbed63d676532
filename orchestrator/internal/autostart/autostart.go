// Package autostart has the system's service manager keep a repository's daemon running.
package autostart

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"coppice/internal/proc"
)

// ErrInactive reports a service whose file is written, but which the manager did not take.
var ErrInactive = errors.New("the service is not active")

// Service is a systemd user unit or, on macOS, a launchd agent.
type Service struct {
	// OS is a value of runtime.GOOS.
	OS string
	// Repository identifies the service.
	Repository string
	// Args is the daemon's command, and Variables its environment, which must hold no secret.
	Args, Variables []string
	Log             string
	// Launcher runs the service manager with Env, which also locates the user's folders.
	Launcher proc.Launcher
	Env      []string
}

// manager is what differs between systemd and launchd.
type manager struct {
	path, text string
	// stop comes before the file is replaced or removed, and start after it is written.
	stop  []string
	start [][]string
}

func (s Service) manager() manager {
	id := fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.Repository)))
	if s.OS == "darwin" {
		return s.launchd("coppice." + id)
	}
	return s.systemd("coppice-" + id + ".service")
}

// Path returns the service's file.
func (s Service) Path() string { return s.manager().path }

// Installed reports whether the service's file exists.
func (s Service) Installed() bool {
	_, err := os.Stat(s.Path())
	return err == nil
}

// Install writes the file and starts the service, in place of any earlier one.
func (s Service) Install(ctx context.Context) error {
	m := s.manager()
	if !filepath.IsAbs(m.path) {
		return errors.New("find the folder for services: set HOME to an absolute path")
	}
	if s.Installed() {
		_ = s.control(ctx, m.stop) // it may not be running
	}
	if err := os.MkdirAll(filepath.Dir(m.path), 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(m.path, []byte(m.text), 0o644); err != nil {
		return err
	}
	for _, args := range m.start {
		if err := s.control(ctx, args); err != nil {
			return fmt.Errorf("%w: %w", ErrInactive, err)
		}
	}
	return nil
}

// Uninstall stops the service and removes its file, if there is one.
func (s Service) Uninstall(ctx context.Context) error {
	if !s.Installed() {
		return nil
	}
	_ = s.control(ctx, s.manager().stop) // it may never have been started
	return os.Remove(s.Path())
}

func (s Service) control(ctx context.Context, args []string) error {
	output := proc.NewOutput(1000)
	err := proc.Run(ctx, s.Launcher, proc.Command{Args: args, Env: s.Env, Stdout: output, Stderr: output, Timeout: 2 * time.Minute})
	if err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", strings.Join(args, " "), err, output)))
	}
	return nil
}
