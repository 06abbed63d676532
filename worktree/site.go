package worktree

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/killpoint"
)

const (
	authorKind = "slot"
	gateKind   = "gate"
	lockReason = "a worktree of Coppice; `coppice gc` removes it"

	// Each site has a folder in recordsFolder, beside the slots, with these files.
	recordsFolder = "records"
	stateFile     = "state"
	leaseFile     = "lease"   // exists while the slot may hold work that is not pinned
	indexFile     = "index"   // as it was at the start of the lease, out of the task's reach
	sandboxFolder = "sandbox" // the lease's private git directory
	modulesFolder = "modules" // the git directories of the submodules, which a sandbox may write to
	upperFolder   = "upper"   // all that was written to an overlay
)

// site is what lasts of a slot from one lease to the next. Whoever took it from
// the pool owns it, except for held, which the pool's mutex guards.
type site struct {
	dir    string
	kind   string
	number int
	admin  git.Admin
	state  siteState
	// added lists the files that the last task made, to be removed even if they are ignored.
	added   []string
	sweeper disk.Sweeper
	held    string

	// image is what the site was made from, unless it was checked out.
	image *image
	// files is the commit that the site was last reset to.
	files *listing
	// census, unless nil, is of the files of the commit counted, and of ignored ones.
	census  *disk.Census
	counted string
	// ourIndex and tasksIndex are as the reset left them.
	ourIndex, tasksIndex disk.Stamp
	// rules are the stamps, at the census, of the files outside the slot that say what is ignored.
	rules [3]disk.Stamp
	// guest numbers a reader's copy of a site, which has records of its own.
	guest int
}

// siteState is the stored part of a site. Records are gob, since JSON cannot hold every path.
type siteState struct {
	// CommonDir is where the repository was when Admin, a name under its worktrees/, was made.
	CommonDir, Admin string
	// Included lists the files that were copied for .worktreeinclude.
	Included []string
	Setup    setupState
	// Exposed says that a model, or a confined command, may have left ignored files.
	Exposed  bool
	Strategy Strategy
	// Image names a folder in imagesFolder.
	Image string
	Paths cone
}

// leaseRecord is what recovery needs to pin a slot's work.
type leaseRecord struct {
	Pin, Base, Subject string
	Target             Target
	// Sealed, if set, is the work, since the files hold more or less than that for now.
	Sealed *Change
}

func siteName(kind string, number int) string { return kind + "-" + strconv.Itoa(number) }

// loadSite returns the site in dir, if dir is named like one. Without its state it will be rebuilt.
func loadSite(dir, commonDir string) (*site, bool) {
	kind, digits, _ := strings.Cut(filepath.Base(dir), "-")
	number, err := strconv.Atoi(digits)
	if err != nil || kind != authorKind && kind != gateKind {
		return nil, false
	}
	s := &site{dir: dir, kind: kind, number: number}
	if state, err := readRecord[siteState](s.record(stateFile)); err == nil && state.Admin != "" {
		s.state, s.admin = state, git.Admin(filepath.Join(commonDir, "worktrees", state.Admin))
	}
	return s, true
}

// record returns the path of one of the site's own files.
func (s *site) record(name string) string {
	if s.guest > 0 {
		name = filepath.Join(guestsFolder, strconv.Itoa(s.guest), name)
	}
	return filepath.Join(filepath.Dir(s.dir), recordsFolder, filepath.Base(s.dir), name)
}

// modules is the same folder for all the readers of a site. If a submodule held its own git directory,
// git rm would rename that out of the slot, which fails across an overlay's or a sandbox's mounts.
func (s *site) modules() string { return (&site{dir: s.dir}).record(modulesFolder) }

func (s *site) saveState() error { return writeRecord(s.record(stateFile), s.state) }

func readRecord[T siteState | leaseRecord | imageState](file string) (record T, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return record, err
	}
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(&record); err != nil {
		return record, fmt.Errorf("read %s: %w", file, err)
	}
	return record, nil
}

func writeRecord[T siteState | leaseRecord | imageState](file string, record T) error {
	killpoint.Reach("before-record-" + filepath.Base(file))
	defer killpoint.Reach("after-record-" + filepath.Base(file))
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(record); err != nil {
		return err
	}
	return disk.Replace(file, content.Bytes())
}
