package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/autostart"
	"coppice/orchestrator/internal/keys"
)

func (c *Client) service() autostart.Service {
	return autostart.Service{
		OS: runtime.GOOS, Repository: c.repo.CommonDir(), Log: c.home.Log(), Launcher: c.procs, Env: c.options.Env,
		Args: []string{c.lastingExecutable(), "serve", "--standby", "-C", c.mainCheckout()}, Variables: keys.Storable(c.options.Env),
	}
}

// lastingExecutable prefers the PATH's name for this binary, which an upgrade keeps, to the file behind it.
func (c *Client) lastingExecutable() string {
	own, _ := proc.LookPath(c.options.Executable, c.options.Env) // if it is "", the service manager says so
	onPath, _ := proc.LookPath("coppice", c.options.Env)
	a, errA := os.Stat(own)
	b, errB := os.Stat(onPath)
	if errA == nil && errB == nil && os.SameFile(a, b) {
		return onPath
	}
	return own
}

// InstallDaemon has systemd or launchd keep the daemon running, and returns the service's file.
func (c *Client) InstallDaemon(ctx context.Context) (path string, err error) {
	service := c.service()
	if err := os.MkdirAll(filepath.Dir(service.Log), 0o700); err != nil {
		return "", err
	}
	if err := service.Install(ctx); errors.Is(err, autostart.ErrInactive) {
		return "", fmt.Errorf("%s is written, but %w\nwhere you have no service manager of your own, as in a container, keep `coppice serve` running by other means", service.Path(), err)
	} else if err != nil {
		return "", err
	}
	return service.Path(), nil
}

// UninstallDaemon ends and removes the service. It returns its file, or "" if there was none.
func (c *Client) UninstallDaemon(ctx context.Context) (path string, err error) {
	service := c.service()
	if !service.Installed() {
		return "", nil
	}
	return service.Path(), service.Uninstall(ctx)
}
