package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"coppice/internal/killpoint"
)

// Admin is the folder under worktrees/ in which git keeps a linked worktree's
// own state, as gitrepository-layout(5) describes it. Reading it spares processes.
type Admin string

// AddWorktree registers dir as a detached worktree without files, locked against
// pruning. Calls must not overlap: git reads what the others have half written.
func (r Repo) AddWorktree(ctx context.Context, dir, commit, lockReason string) (Admin, error) {
	// git would read every other worktree first, so it is asked only where HEAD is not a file, or the name is taken.
	a := Admin(filepath.Join(r.gitDir, "worktrees", filepath.Base(dir)))
	if !Admin(r.gitDir).hasTables() && os.MkdirAll(filepath.Dir(string(a)), 0o777) == nil && os.Mkdir(string(a), 0o777) == nil {
		killpoint.Reach("before-add-worktree")
		defer killpoint.Reach("after-add-worktree")
		// Other git commands pass over a until it has its gitdir.
		for _, file := range [][2]string{{"locked", lockReason}, {"commondir", "../.."}, {"HEAD", commit}, {"gitdir", dir + "/.git"}} {
			if err := os.WriteFile(a.Path(file[0]), []byte(file[1]+"\n"), 0o666); err != nil {
				return "", errors.Join(err, os.RemoveAll(string(a)))
			}
		}
		return a, errors.Join(os.MkdirAll(dir, 0o777), a.Link())
	}
	_, err := r.do(ctx, call{write: "add-worktree", args: []string{
		"worktree", "add", "--quiet", "--no-checkout", "--detach", "--lock", "--reason", lockReason, "--", dir, commit,
	}})
	if err != nil {
		return "", err
	}
	gitDir, err := DirOf(dir)
	return Admin(gitDir), err
}

// Admins lists the linked worktrees that are locked for reason.
func (r Repo) Admins(lockReason string) []Admin {
	entries, _ := os.ReadDir(filepath.Join(r.gitDir, "worktrees")) // none yet
	var admins []Admin
	for _, entry := range entries {
		if admin := Admin(filepath.Join(r.gitDir, "worktrees", entry.Name())); admin.read("locked") == lockReason {
			admins = append(admins, admin)
		}
	}
	return admins
}

// DirOf returns the git directory that dir's .git is, or names.
func DirOf(dir string) (string, error) {
	dotGit := filepath.Join(dir, ".git")
	if info, err := os.Stat(dotGit); err != nil || info.IsDir() {
		return dotGit, err
	}
	link, err := os.ReadFile(dotGit)
	return resolve(dir, strings.TrimSuffix(strings.TrimPrefix(string(link), "gitdir: "), "\n")), err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Path returns the path of one of a's files.
func (a Admin) Path(name string) string { return filepath.Join(string(a), name) }

func (a Admin) read(name string) string { return readStateFile(string(a), name) }

// readStateFile returns one of git's small files, or "" if there is none.
func readStateFile(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSuffix(string(content), "\n")
}

// WorkTree returns the folder that a belongs to.
func (a Admin) WorkTree() string { return filepath.Dir(resolve(string(a), a.read("gitdir"))) }

// Serves reports whether a is a usable git directory for dir.
func (a Admin) Serves(dir string) bool {
	head := a.read("HEAD")
	return a != "" && a.WorkTree() == dir && a.read("commondir") == "../.." && (strings.HasPrefix(head, "ref: refs/") || IsID(head))
}

// IsID reports whether text is a full object id.
func IsID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// Untouched reports whether HEAD is detached at commit, has never moved since
// Forget, and no merge is under way.
func (a Admin) Untouched(commit string) bool {
	return a.read("HEAD") == commit && a.read("logs/HEAD") == "" && a.MergeHead() == ""
}

// MergeHead returns the commit that is being merged, or "".
func (a Admin) MergeHead() string {
	head, _, _ := strings.Cut(a.read("MERGE_HEAD"), "\n")
	return head
}

// Forget removes all that git commands have left in a linked worktree's git directory: locks,
// the index, half-done merges and rebases, settings and the reflog. The empty reflog makes
// git log HEAD whatever the user's settings. HEAD stays, or goes to commit.
func (r Repo) Forget(ctx context.Context, commit string) error {
	a := Admin(r.gitDir)
	if filepath.Base(filepath.Dir(r.gitDir)) != "worktrees" {
		return fmt.Errorf("%q is not a linked worktree's git directory", r.gitDir)
	}
	entries, err := os.ReadDir(string(a))
	for _, entry := range entries {
		if !slices.Contains([]string{"HEAD", "gitdir", "commondir", "locked", "modules", tableFolder, "logs"}, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(a.Path(entry.Name())))
		}
	}
	if err == nil && a.hasTables() {
		err = r.restartTables(ctx, commit)
	}
	return errors.Join(err, a.ClearLog())
}

// ClearLog empties HEAD's reflog.
func (a Admin) ClearLog() error {
	return errors.Join(os.MkdirAll(a.Path("logs"), 0o777), os.WriteFile(a.Path("logs/HEAD"), nil, 0o666))
}

// Link makes the worktree's .git name a again.
func (a Admin) Link() error {
	dotGit, want := filepath.Join(a.WorkTree(), ".git"), "gitdir: "+string(a)+"\n"
	if info, err := os.Lstat(dotGit); err == nil && info.Mode().IsRegular() {
		if content, _ := os.ReadFile(dotGit); string(content) == want {
			return nil
		}
	}
	return errors.Join(os.RemoveAll(dotGit), os.WriteFile(dotGit, []byte(want), 0o666))
}

// Move is an entry of HEAD's reflog.
type Move struct {
	From, To string
	// Committed is set if the move made the commit To.
	Committed bool
	// Left is the branch or commit that a checkout or a switch moved away from.
	Left string
}

// Moves returns HEAD's reflog, oldest first.
func (r Repo) Moves(ctx context.Context) (moves []Move, err error) {
	a, log := Admin(r.gitDir), ""
	if a.hasTables() {
		log, err = r.tableLog(ctx)
	}
	for line := range strings.Lines(log + a.read("logs/HEAD")) { // the file also has a sandbox's moves
		ids, why, _ := strings.Cut(line, "\t")
		f := strings.Fields(ids)
		if len(f) < 2 || !IsID(f[0]) || !IsID(f[1]) {
			continue
		}
		move := Move{From: f[0], To: f[1], Committed: committing.MatchString(why)}
		if rest, ok := strings.CutPrefix(why, "checkout: moving from "); ok {
			move.Left, _, _ = strings.Cut(rest, " ")
		}
		moves = append(moves, move)
	}
	return moves, err
}

var committing = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):|: Merge made by`)

// SetHead points HEAD at a ref, or detaches it at a commit. It touches no file and no branch.
func (r Repo) SetHead(ctx context.Context, target string) error {
	args := []string{"symbolic-ref", "HEAD", target}
	if IsID(target) {
		args = []string{"update-ref", "--no-deref", "HEAD", target}
	}
	_, err := r.do(ctx, call{args: args, write: "set-head"})
	return err
}

// PutHead is SetHead for a worktree in which nothing runs. From one commit to another it takes no process and logs nothing.
func (r Repo) PutHead(ctx context.Context, commit string) error {
	a := Admin(r.gitDir)
	head := a.read("HEAD")
	if !IsID(head) {
		return r.SetHead(ctx, commit)
	} else if head == commit {
		return nil
	}
	return errors.Join(os.WriteFile(a.Path("HEAD.next"), []byte(commit+"\n"), 0o666), os.Rename(a.Path("HEAD.next"), a.Path("HEAD")))
}

// InUse reports whether a worktree has the branch ref checked out, or is rebasing or bisecting it.
func (r Repo) InUse(ctx context.Context, ref string) (bool, error) {
	admins := []Admin{Admin(r.gitDir)}
	entries, _ := os.ReadDir(filepath.Join(r.gitDir, "worktrees")) // none yet
	for _, entry := range entries {
		admins = append(admins, Admin(filepath.Join(r.gitDir, "worktrees", entry.Name())))
	}
	for _, a := range admins {
		held := []string{a.read("rebase-merge/head-name"), a.read("rebase-apply/head-name"), "refs/heads/" + a.read("BISECT_START")}
		if slices.Contains(held, ref) {
			return true, nil
		}
	}
	where, err := r.line(ctx, "for-each-ref", "--format=%(worktreepath)", "--", ref)
	return where != "", err
}
