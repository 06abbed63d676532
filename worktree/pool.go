package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/proc"
	"coppice/worktree/internal/cow"
)

// Lease asks for a slot.
type Lease struct {
	// Pin is where Release and crash recovery pin the work.
	Pin string
	// Commit is where the slot starts, detached and clean.
	Commit string
	// Target is where the work will land; by default, the user's current branch.
	// If the task brings in newer commits of it, they are not counted as its work.
	Target Target
	// Subject is the message of the pinned commit, unless the task made commits of its own.
	Subject string
	// Env is for git and every command.
	Env   []string
	Setup Setup
	// Log receives setup's output. It may be nil.
	Log io.Writer
	// Waiting is called when Acquire waits for disk space or for setup. It may be nil.
	Waiting func(why string)
	// Confine says that a model will work here. The slot then offers a Sandbox, and
	// runs setup and the commit hooks in one once it may hold a model's writing.
	Confine *Confinement
	// TrustsFiles says that a user's command runs unconfined here first, so the slot must
	// hold nothing that a confined model left. It is implied when Confine is nil.
	TrustsFiles bool
	// Apart keeps the slot from other tasks' unlanded work: it has no ignored file that one left,
	// and git in its sandbox lacks the branches that keep such work.
	Apart bool
	// Strategy must not come to Overlay if the slot is to outlast this process, or be used by programs that it did not start.
	Strategy Strategy
	// Paths makes the slot sparse: it has these folders, and the files in those above them.
	Paths []string
	// ReadOnly lets leases of one commit share their files. It needs Confine and no Pin. The
	// sandbox cannot write to the files, and the caller must not. Such a slot never moves.
	ReadOnly bool
	// Folder is that of an earlier slot, which is lent again if it is idle and laid out alike.
	Folder string
}

func (l Lease) trustsFiles() bool { return l.TrustsFiles || l.Confine == nil }

// Pool lends out slots: linked worktrees that keep their paths and their ignored
// files from one use to the next. It makes as many as are asked for. It is safe
// for concurrent use, but one folder has one Pool at a time.
type Pool struct {
	repo  *Repo
	dir   string
	name  string
	procs *proc.Group
	modes disk.Modes
	// stampsHold says that the file system keeps names and modes well enough for a census.
	stampsHold bool
	abilities  abilities
	images     *imageStore

	space     func(dir string) (free, total uint64, err error)
	spacePoll time.Duration

	listings listingCache
	hooks    hooksPathCache
	// registry keeps git from reading a worktree's registration while another is half written.
	registry sync.Mutex

	mu    sync.Mutex
	sites map[int]*site
	idle  []*site // the most recently used last
	trees map[string]*sharedTree
}

// NewPool returns the pool in dir, a folder outside the checkout. Slots that were in use when its last process
// ended wait for Recover. Pools of one repository need different names, and do not touch each other's slots.
func NewPool(repo *Repo, dir, name string) (*Pool, error) {
	p := &Pool{repo: repo, name: name, procs: repo.git().Processes(), space: disk.Space, spacePoll: time.Second, sites: map[int]*site{}, trees: map[string]*sharedTree{}}
	if err := p.open(dir); err != nil {
		return nil, fmt.Errorf("open the worktree pool: %w", explainFull(err))
	}
	return p, nil
}

func (p *Pool) open(dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, recordsFolder), 0o700); err != nil {
		return err
	}
	if p.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	if p.modes, err = disk.ProbeModes(p.dir); err != nil {
		return err
	}
	p.stampsHold = p.modes.Kept && disk.KeepsNames(p.dir)
	p.images = openImageStore(filepath.Join(p.dir, imagesFolder))
	entries, err := os.ReadDir(filepath.Join(p.dir, recordsFolder))
	for _, entry := range entries {
		s, ok := loadSite(filepath.Join(p.dir, entry.Name()), p.repo.commonDir())
		if !ok {
			continue
		}
		p.sites[s.number], s.image = s, p.images.use(s.state.Image)
		// The next lease tries these again, and reports them.
		_, _ = cow.Detach(s.dir), s.removeTemps()
		if disk.Exists(s.record(leaseFile)) {
			s.held = "it was in use when the daemon ended"
		} else {
			p.idle = append(p.idle, s)
		}
	}
	return err
}

// Close unmounts the overlays that are left: those set aside, and those that a
// program held open. Their files stay in their upper layers. All leases have ended.
func (p *Pool) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sites {
		err = errors.Join(err, s.unmount(cow.Detach))
	}
	return err
}

// Acquire returns a slot that is clean at l.Commit and set up. If setup fails, the error is a *SetupError.
func (p *Pool) Acquire(ctx context.Context, l Lease) (*Slot, error) {
	if l.ReadOnly && l.Confine != nil && l.Pin == "" && !l.TrustsFiles {
		return p.join(ctx, l)
	}
	return p.acquire(ctx, l, authorKind)
}

// acquireGate is Acquire from a set of slots that no author uses, so that the
// gate never sees an author's ignored files.
func (p *Pool) acquireGate(ctx context.Context, l Lease) (*Slot, error) {
	return p.acquire(ctx, l, gateKind)
}

func (p *Pool) acquire(ctx context.Context, l Lease, kind string) (_ *Slot, err error) {
	if l.Strategy, err = p.strategyFor(ctx, l); err != nil {
		return nil, err
	}
	site, err := p.takeWithRoom(ctx, kind, l)
	if err != nil {
		return nil, err
	}
	s := p.newSlot(site, l)
	if err := s.begin(ctx, l.Commit); err != nil {
		s.end(s.shut())
		return nil, fmt.Errorf("prepare a worktree: %w", explainFull(err))
	}
	return s, nil
}

func (p *Pool) newSlot(site *site, l Lease) *Slot {
	l.Env, l.Strategy = git.CleanEnv(l.Env), cmp.Or(l.Strategy, Reuse)
	procs := p.procs.Subgroup()
	g := p.repo.git().WithEnv(l.Env).WithLauncher(procs)
	if l.Confine != nil {
		g = g.Wary()
	}
	return &Slot{pool: p, site: site, lease: l, procs: procs, repo: (*Repo)(&g)}
}

// pick returns the place in p.idle of the site that suits a lease best, or -1 for a new one.
// An exposed site costs a lease that trusts its files a fresh checkout. One such site
// is spared, so that the two kinds of lease can take turns and the pool stays bounded.
func (p *Pool) pick(kind string, l Lease) int {
	if i := slices.IndexFunc(p.idle, func(s *site) bool { return s.dir == l.Folder && s.kind == kind && s.isLaidOutFor(l) }); i >= 0 {
		return i
	}
	var others, unlike []int
	for i, s := range slices.Backward(p.idle) {
		switch {
		case s.kind != kind:
		case s.admin != "" && !s.isLaidOutFor(l):
			unlike = append(unlike, i)
		case s.state.Exposed != l.trustsFiles():
			return i
		default:
			others = append(others, i)
		}
	}
	if len(others) > 1 || len(others) == 1 && !l.trustsFiles() {
		return others[len(others)-1]
	}
	// Likewise one whole checkout is spared, and no sparse one.
	for n, i := range unlike {
		if n > 0 || len(p.idle[i].state.Paths) > 0 {
			return i
		}
	}
	return -1
}

func (s *site) isLaidOutFor(l Lease) bool {
	return s.state.Strategy == l.Strategy && slices.Equal(s.state.Paths, newCone(l.Paths))
}

// take returns an idle site of a kind, or a new one.
func (p *Pool) take(kind string, l Lease) *site {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.pick(kind, l); i >= 0 {
		s := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return s
	}
	number := 1
	// A folder without records is not ours to overwrite.
	for p.sites[number] != nil || disk.Exists(filepath.Join(p.dir, siteName(kind, number))) {
		number++
	}
	s := &site{dir: filepath.Join(p.dir, siteName(kind, number)), kind: kind, number: number}
	p.sites[number] = s
	return s
}

// giveBack makes s idle or, with a problem, sets it aside.
func (p *Pool) giveBack(s *site, problem error) {
	if problem == nil {
		_ = s.unmount(cow.Unmount) // one that a program has open stays mounted for its next lease
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case problem != nil:
		s.held = problem.Error()
	case disk.Exists(s.record("")):
		s.held = ""
		p.idle = append(p.idle, s)
	default:
		delete(p.sites, s.number)
	}
}

// remove deletes the files, the registration and the records of s, which the caller holds.
func (p *Pool) remove(s *site) error {
	if s.admin == "" && !disk.Exists(s.dir) && !disk.Exists(s.record("")) {
		return nil
	}
	if err := cow.Detach(s.dir); err != nil {
		return err
	}
	if err := disk.Remove(s.dir); err != nil {
		return err
	}
	p.registry.Lock()
	defer p.registry.Unlock()
	var err error
	if s.admin != "" && !disk.Exists(s.admin.Path("gitdir")) {
		err = disk.Remove(string(s.admin))
	}
	for _, admin := range p.repo.git().Admins(p.lockReason()) {
		if admin.WorkTree() == s.dir {
			// Without its gitdir file, other git commands pass over what is left.
			err = errors.Join(err, disk.Remove(admin.Path("gitdir"), string(admin)))
		}
	}
	s.admin, s.state, s.added, s.sweeper = "", siteState{}, nil, disk.Sweeper{}
	p.images.release(s.image)
	s.image, s.files, s.census = nil, nil, nil
	return errors.Join(err, disk.Remove(s.record("")))
}

// lockReason marks the pool's slots among the repository's worktrees.
func (p *Pool) lockReason() string { return strings.TrimSpace(lockReason + " " + p.name) }
