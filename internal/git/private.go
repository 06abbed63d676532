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
	"sync"

	"coppice/internal/disk"
	"coppice/internal/sandbox"
)

// Private is a git directory for confined commands, which stands in for a
// worktree's own. It reads the repository's objects and shares nothing else.
// git never runs in it outside the sandbox: Push and Pull copy data to and fro.
// It is safe for concurrent use.
type Private struct {
	// Withheld holds the prefixes of refs that are not copied in. Set it before the first call.
	Withheld []string

	mu sync.Mutex
	// dir holds the git directory, and beside it what commands cannot reach.
	dir    string
	common Repo
	shared Checkout
	sample string
}

// Private returns the stand-in below dir for shared, a worktree of r with its index named. sample is any id in r.
func (r Repo) Private(dir string, shared Checkout, sample string) *Private {
	return &Private{dir: dir, common: r, shared: shared, sample: sample}
}

// GitDir returns the folder that commands may write to.
func (p *Private) GitDir() string { return filepath.Join(p.dir, "git") }

// Env returns the variables that give git inside the user's harmless settings.
func (p *Private) Env() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(p.GitDir(), "global")}
}

// made reports whether create has finished, perhaps in an earlier process.
func (p *Private) made() bool { return exists(filepath.Join(p.dir, marksFile)) }

func (p *Private) create(ctx context.Context) error {
	global, local, err := p.settings(ctx)
	if err != nil {
		return err
	}
	dir := p.GitDir()
	if err := errors.Join(disk.Remove(p.dir), makeGitDir(dir, p.sample, local, []Repo{p.common})); err != nil {
		return err
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := os.ReadFile(filepath.Join(p.common.gitDir, name)); err == nil {
			if err := writeIn(dir, name, string(content)); err != nil {
				return err
			}
		}
	}
	return errors.Join(writeIn(dir, "global", global), p.copyRefs(ctx))
}

// harmless matches the settings that git inside gets. None holds a credential or signs.
var harmless = regexp.MustCompile(`^((user|author|committer)\.(name|email)|init\.defaultbranch|safe\.directory|remote\..*\.(url|fetch)|` +
	`core\.(autocrlf|eol|excludesfile|attributesfile|ignorecase|symlinks|precomposeunicode|whitespace|quotepath)|` +
	`(alias|diff|merge|filter|rebase|pull|i18n)\..*)$`)

func (p *Private) settings(ctx context.Context) (global, local string, err error) {
	out, err := p.shared.run(ctx, "config", "-z", "--list", "--show-scope")
	fields := splitZ(out)
	for i := 0; i+1 < len(fields); i += 2 {
		key, value, valued := strings.Cut(fields[i+1], "\n")
		if !harmless.MatchString(key) {
			continue
		} else if !valued {
			value = "true"
		}
		if text := configEntry(key, sandbox.WithoutLogins(value)); fields[i] == "global" {
			global += text
		} else if fields[i] != "system" {
			local += text
		}
	}
	if key, value, ok := strings.Cut(p.shared.fileMode, "="); ok {
		local += configEntry(key, value)
	}
	return global, local, err
}

func configEntry(key, value string) string {
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	section := key[:first]
	if last > first {
		section += " " + quoted(key[first+1:last])
	}
	return fmt.Sprintf("[%s]\n%s = %s\n", section, key[last+1:], quoted(value))
}

// copyRefs brings in the user's branches and tags as packed refs, which those that commands write override.
func (p *Private) copyRefs(ctx context.Context) error {
	users, err := p.common.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return err
	}
	packed, _ := disk.ReadIn(p.GitDir(), "packed-refs") // none at first
	var refs strings.Builder
	seen := map[string]bool{}
	for line := range strings.Lines(users + packed) {
		if id, name, _ := strings.Cut(line, " "); IsID(id) && !seen[name] && !p.withholds(name) {
			seen[name] = true
			refs.WriteString(line)
		}
	}
	return writeIn(p.GitDir(), "packed-refs", refs.String())
}

func (p *Private) withholds(ref string) bool {
	return slices.ContainsFunc(p.Withheld, func(prefix string) bool { return strings.HasPrefix(ref, prefix) })
}

func (p *Private) mirror() Repo { return p.common.Submodule(filepath.Join(p.dir, "mirror"), "").Repo }

// Resolve returns the commit that a ref named inside at the last Pull, or ErrNotFound.
func (p *Private) Resolve(ctx context.Context, ref string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !exists(p.mirror().gitDir) {
		return "", ErrNotFound
	}
	return p.mirror().Resolve(ctx, ref)
}

// Unlock removes the locks that killed commands left. None may be running.
func (p *Private) Unlock() {
	_ = os.Remove(filepath.Join(p.GitDir(), "index.lock")) // if one stays, git reports it
	_ = os.Remove(filepath.Join(p.GitDir(), "HEAD.lock"))
}
