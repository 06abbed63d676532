package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"coppice/internal/sandbox"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/repository"
)

// Check is one finding of Doctor.
type Check struct {
	Name string `json:"name"`
	// Status is ok, warning or problem. Only a problem keeps runs from working.
	Status string `json:"status"`
	Detail string `json:"detail"`
	// Mend says what to do about it.
	Mend string `json:"mend,omitempty"`
}

// IsProblem reports whether the finding keeps runs from working.
func (c Check) IsProblem() bool { return c.Status == "problem" }

func passed(name, detail string) Check        { return Check{name, "ok", detail, ""} }
func warning(name, detail, mend string) Check { return Check{name, "warning", detail, mend} }
func problem(name, detail, mend string) Check { return Check{name, "problem", detail, mend} }

// Doctor checks git, the configuration, the store or the cluster, disk space and keys.
func Doctor(ctx context.Context, o Options) []Check {
	c, err := Open(ctx, o)
	if err != nil {
		return []Check{problem("repository", err.Error(), "Coppice needs git 2.38 or newer, a repository with a commit, and a store no newer than itself")}
	}
	defer c.Close()
	checks := []Check{passed("repository", c.repo.CommonDir()), c.checkLocks(), c.checkConfig(ctx), c.checkKey(), c.checkRunner(), c.checkSandbox(ctx), c.checkKit()}
	cluster, usable := c.checkNATS(ctx)
	if checks = append(checks, cluster...); !usable {
		return append(checks, checkDisk(c.repo.CommonDir()))
	}
	pool, err := call(ctx, c, protocol.Slots, protocol.None{})
	if err != nil {
		return append(checks, checkDisk(c.repo.CommonDir()),
			problem("store", err.Error(), "mend what the log names; git holds all work, so as a last resort move "+string(c.home)+" aside"))
	}
	if checks = append(checks, c.checkJobs(ctx)...); cluster == nil {
		checks = append(checks, passed("store", "the daemon answers; its store is "+string(c.home)))
	}
	return append(checks, c.explainStrategy(ctx), checkSlots(pool), checkDisk(c.repo.CommonDir()), checkDisk(pool.Dir))
}

func (c *Client) checkConfig(ctx context.Context) Check {
	d, err := c.newDraft("", 0)
	if err == nil {
		err = d.aim(ctx, false)
	}
	if err == nil && d.kitErr == nil { // checkKit reports that
		err = d.blame("review", d.checkReviewer(d.config.Review))
	}
	switch {
	case err != nil:
		return problem("configuration", err.Error(), "correct it; `coppice config` shows each key's source")
	case d.config.Gate == "":
		return warning("configuration", "no gate is set, so changes land untested", "`coppice init` proposes one")
	case len(d.notices) > 0:
		return warning("configuration", strings.Join(d.notices, "; "), "")
	}
	return passed("configuration", fmt.Sprintf("changes land on %s if `%s` passes", d.run.Target, d.config.Gate))
}

func (c *Client) checkSandbox(ctx context.Context) Check {
	if err := sandbox.Available(ctx, c.procs, c.options.Env); err != nil {
		return warning("sandbox", "there is none, so models' commands will ask and the gate runs unconfined", err.Error())
	}
	return passed("sandbox", "models' commands run confined")
}

func (c *Client) checkKit() Check {
	s, err := c.load(c.options.Flags)
	if err := cmp.Or(err, s.kitErr); err != nil {
		return problem("permissions", err.Error(), "correct that file")
	}
	if warnings := append(s.untrusted(), s.kit.Warnings()...); len(warnings) > 0 {
		return warning("permissions", strings.Join(warnings, "; "), "`coppice permissions` shows what is in force")
	}
	return passed("permissions", fmt.Sprintf("mode %s, %d rule(s)", s.config.PermissionMode, len(s.kit.Rules())))
}

// checkLocks looks for locks that no living git would hold for so long.
func (c *Client) checkLocks() Check {
	var stale []string
	_ = filepath.WalkDir(c.repo.CommonDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what cannot be listed is git's to report
		}
		if parent := filepath.Dir(path); entry.IsDir() && parent == c.repo.CommonDir() && entry.Name() != "refs" {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil && strings.HasSuffix(path, ".lock") && time.Since(info.ModTime()) > time.Minute {
			stale = append(stale, path)
		}
		return nil
	})
	if len(stale) > 0 {
		return warning("locks", "git locks over a minute old: "+strings.Join(stale, ", "), "if no git command is running, remove them")
	}
	return passed("locks", "no stale git lock")
}

func checkSlots(pool protocol.SlotReport) Check {
	var size int64
	for _, slot := range pool.Slots {
		if slot.Held != "" {
			return warning("worktrees", slot.Dir+" holds work that could not be pinned: "+slot.Held,
				"mend the cause and run `coppice daemon stop`, so that the next daemon pins it; or copy the files and remove the folder")
		}
		size += slot.Bytes
	}
	return passed("worktrees", fmt.Sprintf("%d in %s, using %s", len(pool.Slots), pool.Dir, humanize.IBytes(uint64(size))))
}

func checkDisk(dir string) Check {
	const mend = "`coppice gc` frees idle worktrees"
	free, err := repository.FreeSpace(dir)
	detail := humanize.IBytes(free) + " free for " + dir
	switch {
	case err != nil:
		return problem("disk", err.Error(), "make the folder readable")
	case free < 100<<20:
		return problem("disk", detail, mend)
	case free < 2<<30:
		return warning("disk", detail, mend)
	}
	return passed("disk", detail)
}
