package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"
)

const checkEvery = time.Second

// attend keeps the socket open until ctx ends, the daemon has been idle for
// long enough, or its repository is gone.
func (d *daemon) attend(ctx context.Context) error {
	home, err := os.Stat(string(d.home))
	if err != nil {
		return err
	}
	listener, err := d.listen()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	ticker, busy := time.NewTicker(checkEvery), time.Now()
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if now, err := os.Stat(string(d.home)); err != nil || !os.SameFile(home, now) {
			return errors.New("the repository was moved or removed")
		}
		if _, err := os.Stat(d.home.Socket()); err != nil { // /tmp was cleaned
			_ = listener.Close()
			if again, err := d.listen(); err == nil {
				listener = again
			}
		}
		if runs, _ := d.engine.ActiveRuns(); runs > 0 || d.jobs.Active() > 0 || d.server.Connections() > 1 || d.bus.LastAsked().After(busy) ||
			d.telemetry.Scraped().After(busy) {
			busy = time.Now()
		}
		if d.IdleExit > 0 && time.Since(busy) > d.IdleExit {
			if retired, _ := d.engine.Retire(false, nil); retired {
				return nil
			}
		}
	}
}

func (d *daemon) listen() (net.Listener, error) {
	if err := d.home.secureSocketDir(); err != nil {
		return nil, err
	}
	if err := os.Remove(d.home.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", d.home.Socket())
	if err != nil {
		return nil, fmt.Errorf("open the daemon's socket: %w", err)
	}
	if err := os.Chmod(d.home.Socket(), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go d.server.Accept(listener)
	return listener, nil
}
