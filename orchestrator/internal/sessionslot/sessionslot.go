// Package sessionslot lends worktrees to sessions. A session has at most one, and
// keeps it until its program has ended, so that no late write reaches another author.
package sessionslot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/post"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// Options gives the service the daemon's git.
type Options struct {
	Repo *repository.Repo
	Pool *worktree.Pool
	// Dir holds a file for each loan. They are not in the store, since the pool is recovered before that opens.
	Dir string
	// Env serves the worktrees that an earlier daemon lent.
	Env []string
	Log *log.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Options
	bus  *messaging.Bus
	post *post.Office

	mu    sync.Mutex
	loans []*loan
}

// loan is one session's worktree. Its exported fields are stored. Holder changes
// only under both its own mutex and the service's.
type loan struct {
	protocol.EnterRequest
	// Birth tells Program from later processes with its id.
	Birth string `json:"birth"`
	// Branch holds Kept, the last snapshot that was put there.
	Branch string          `json:"branch"`
	Kept   worktree.Change `json:"kept"`
	// Run lands Kept.
	Run string `json:"run"`
	// Call is the last that emptied the worktree, and Reply its answer.
	Call  string                   `json:"call"`
	Reply protocol.SessionWorktree `json:"reply"`

	mu   sync.Mutex
	slot *worktree.Slot // nil before it is ready, and after it has gone back
	// saved is set once the work of a session that is gone has been put on the branch.
	saved bool
}

func (l *loan) lease(env []string) worktree.Lease {
	return worktree.Lease{
		Pin: "sessions/" + l.ID, Target: l.Target, Subject: "Work of the session " + l.Name, Env: env,
		Setup: l.Setup, Confine: l.Confine, TrustsFiles: true,
	}
}

// Open takes back the worktrees that an earlier daemon lent. It must come before the pool's Recover.
func Open(ctx context.Context, o Options) (*Service, error) {
	s := &Service{Options: o}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(o.Dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if err := s.reattach(ctx, filepath.Join(o.Dir, entry.Name())); err != nil {
			s.Log.Printf("a session's worktree: %v", err)
		}
	}
	return s, err
}

func (s *Service) reattach(ctx context.Context, file string) error {
	l := &loan{}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, l); err != nil {
		return fmt.Errorf("read %s: %w", file, err)
	}
	if l.slot, err = s.Pool.Reattach(ctx, l.lease(s.Env)); errors.Is(err, worktree.ErrNotFound) {
		return os.Remove(file)
	} else if err == nil {
		s.loans = append(s.loans, l)
	}
	return err
}

// Serve answers sessions, and looks after the worktrees of those that end, until ctx does.
func (s *Service) Serve(ctx context.Context, bus *messaging.Bus, office *post.Office) error {
	s.bus, s.post = bus, office
	go s.attend(ctx)
	return errors.Join(
		protocol.EnterWorktree.Handle(ctx, bus, onlyHere(s.enter)),
		protocol.ExitWorktree.Handle(ctx, bus, onlyHere(s.exit)),
		protocol.CheckWorktree.Handle(ctx, bus, s.check),
	)
}

// onlyHere turns away requests from the cluster, where any session could name another's worktree.
func onlyHere[Request any](handle func(context.Context, Request) (protocol.SessionWorktree, error)) func(context.Context, Request) (protocol.SessionWorktree, error) {
	return func(ctx context.Context, request Request) (protocol.SessionWorktree, error) {
		if messaging.FromCluster(ctx) {
			return protocol.SessionWorktree{}, messaging.Refusal("only sessions in the orchestrator's clone get worktrees; work on a branch here, and land it with `coppice land BRANCH`")
		}
		return handle(ctx, request)
	}
}

// find returns the holder's loan, locked. If it has none, that is fresh, which may be nil.
// A program that has started its MCP server again gets its worktree back.
func (s *Service) find(h protocol.Holder, fresh *loan) *loan {
	for {
		s.mu.Lock()
		i := slices.IndexFunc(s.loans, func(l *loan) bool {
			return l.Address == h.Address && (l.PID == h.PID || l.Program == h.Program && h.Program != 0)
		})
		if i < 0 {
			defer s.mu.Unlock()
			if fresh != nil {
				fresh.mu.Lock()
				s.loans = append(s.loans, fresh)
			}
			return fresh
		}
		l := s.loans[i]
		s.mu.Unlock()
		if l.mu.Lock(); l.slot != nil {
			s.handOver(l, h)
			return l
		}
		l.mu.Unlock()
	}
}

func (s *Service) handOver(l *loan, h protocol.Holder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.PID, l.saved = h.PID, false; h.Program != 0 && !l.programLives() {
		l.Program, l.Birth = h.Program, proc.Birth(h.Program)
	}
}

func (l *loan) programLives() bool {
	return l.Program > 1 && l.Birth != "" && proc.Birth(l.Program) == l.Birth
}

func (s *Service) file(l *loan) string { return filepath.Join(s.Dir, l.ID+".json") }

func (s *Service) save(l *loan) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.file(l), data, 0o600, renameio.WithTempDir(s.Dir))
}

func (s *Service) forget(l *loan) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.slot, s.loans = nil, slices.DeleteFunc(s.loans, func(other *loan) bool { return other == l })
	return os.RemoveAll(s.file(l))
}
