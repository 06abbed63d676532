package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"coppice/internal/proc"
)

// OpenBrowser shows a link in the user's browser. Other processes can read a
// command's arguments, so the link goes by way of a file beside the daemon's
// socket, where neither other users nor agents can look. Serve removes that.
func (s *Server) OpenBrowser(ctx context.Context, link string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	daemon, err := s.client.Daemon(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Dir(daemon.Socket)
	if err := os.MkdirAll(dir, 0o700); err != nil { // on a cluster, no daemon need have made it
		return err
	}
	path := filepath.Join(dir, "dashboard-"+rand.Text()+".html")
	if err := os.WriteFile(path, fmt.Appendf(nil, `<!doctype html><meta http-equiv="refresh" content="0;url=%s">`, link), 0o600); err != nil {
		return err
	}
	s.forwarder.Store(&path)
	time.AfterFunc(ticketLife, s.removeForwarder)
	browser, err := proc.Detach(proc.Command{Args: []string{cmp.Or(os.Getenv("BROWSER"), opener), path}, Env: os.Environ()})
	if err == nil {
		err = browser.Wait()
	}
	if _, failed := errors.AsType[*proc.ExitError](err); failed {
		return errors.New("no browser could be started")
	}
	return err
}

func (s *Server) removeForwarder() {
	if path := s.forwarder.Swap(nil); path != nil {
		_ = os.Remove(*path) // its link is dead by now
	}
}
