package worktree

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

var (
	randomSeeds = flag.Int("random.seeds", 2, "seeds of the test against git add -A")
	randomFirst = flag.Int("random.first", 1, "its first seed")
)

// randomEdit returns a command that changes a worktree, or fails and leaves it as it is. Few names make many clashes.
func randomEdit(r *rand.Rand) string {
	path := func() string {
		names := make([]string, 1+r.IntN(3))
		for i := range names {
			names[i] = []string{"a", "b", "c", "a", "b", "x.cache", "*"}[r.IntN(7)]
		}
		return "'" + strings.Join(names, "/") + "'"
	}
	edits := []string{
		`mkdir -p "$(dirname "$p")"; echo $n >"$p"`,
		`mkdir -p "$(dirname "$p")"; echo $n >"$p"`,
		`echo $n >"$f"`,
		`echo $n >>"$f"`,
		`test -s "$f" && touch -r "$f" "$TMPDIR/time" && printf %.1s $n 1<>"$f" && touch -r "$TMPDIR/time" "$f"`,
		`test -s "$f" && touch -r "$f" "$TMPDIR/time" && printf %.1s $n 1<>"$f" && touch -r "$TMPDIR/time" "$f"`,
		`touch "$f"`,
		`rm "$f"`,
		`rm -rf "$p"`,
		`mv "$f" "$p"`,
		`mv "$p" "$q"`,
		`mv "$p" away && mv "$q" "$p"; mv away "$q"`,
		`mv "$p" away && mv away "$p"`,
		`ln "$f" "$p"`,
		`chmod +x "$f"`,
		`chmod -x "$f"`,
		`test -d "$p" && chmod 700 "$p"`,
		`rm -rf "$p"; ln -s $n "$p"`,
		`rm -rf "$p"; ln -s "$(basename "$q")" "$p"`,
		`rm -rf "$p"; echo $n >"$p"`,
		`rm -rf "$p"; mkdir -p "$p/$q"`,
		`rm -rf "$p"; mkdir "$p"; echo $n >"$p/a"`,
		`cp -pR "$p" copy && rm -rf "$p" && mv copy "$p"`,
		`git add -f -- ":(literal)$p"`,
	}
	if r.IntN(25) == 0 {
		edits = []string{`echo "$(basename "$p")" >"$(dirname "$q")/.gitignore"`, `git rm -qr --cached -- ":(literal)$p"`, `git add -A`}
	}
	return fmt.Sprintf(`(p=%s q=%s n=%d; f=$(find . -type f ! -name '.git*' | sort | awk -v n=$n '{f[NR]=$0} END {print f[n%%NR+1]}'); %s) 2>/dev/null || :`,
		path(), path(), r.IntN(1e6), edits[r.IntN(len(edits))])
}

func randomEdits(r *rand.Rand, most int) string {
	script := make([]string, 1+r.IntN(most))
	for i := range script {
		script[i] = randomEdit(r)
	}
	return strings.Join(script, "\n")
}

// addAll prints the tree that git add -A gives, with an index that has the task's entries and believes no file's time.
const addAll = `git ls-files -z --stage >"$TMPDIR/entries"; export GIT_INDEX_FILE="$TMPDIR/index"; rm -f "$GIT_INDEX_FILE"
	git update-index -z --index-info <"$TMPDIR/entries"; git add -A 2>/dev/null; git write-tree`

// TestRandomEditsAreStagedAsGitWould also checks that each reset gives a clean checkout, while the tip moves about.
func TestRandomEditsAreStagedAsGitWould(t *testing.T) {
	t.Parallel()
	for seed := *randomFirst; seed < *randomFirst+*randomSeeds; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			y := openYard(t, gittest.New(t, fileSet{
				".gitignore": "*.cache\n", "a/a/a": "1\n", "a/a/b": "2\n", "a/b": "3\n", "b/a/c": "4\n", "b/b/a": "5\n", "b/c": "#!6\n", "c": "7\n",
			}), t.TempDir())
			commits, short := []string{y.Git("rev-parse", "main")}, 0
			for round := 0; round < 12 && !t.Failed(); round++ {
				lease := y.lease()
				lease.Commit = commits[max(0, len(commits)-1-r.IntN(3))]
				s, err := y.pool.Acquire(t.Context(), lease)
				y.ok(err)
				if r.IntN(4) == 0 {
					_, err := s.MoveIfClean(t.Context(), commits[r.IntN(len(commits))])
					y.ok(err)
				}
				tree := func(c Change) string {
					if c.IsZero() {
						c.Commit = s.Base()
					}
					return y.Git("rev-parse", c.Commit+"^{tree}")
				}
				y.equal("the files at the start", y.in(s, `git --no-optional-locks status --short; git clean -nd
					git ls-files -z | xargs -0r dirname -z | xargs -0r sh -c 'find "$@" -maxdepth 0 -type d -perm 700 ! -name .' -
					git rev-parse HEAD; `+addAll), s.Base()+"\n"+tree(Change{}))
				var script, want string
				for range 2 {
					more := randomEdits(r, 4)
					script, want = script+"\n"+more, y.in(s, more+"\n"+addAll)
					c, err := s.Snapshot(t.Context(), "")
					y.ok(err)
					y.equal("the snapshot after"+script, tree(c), want)
					if _, err := s.stageTouched(t.Context(), false); err == nil {
						short++
					} else if !errors.Is(err, errUnusual) {
						t.Errorf("the short cut failed after%s\n%v", script, err)
					}
				}
				if r.IntN(3) == 0 {
					check := randomEdits(r, 2)
					y.ok(s.Scratch(t.Context(), func() error { y.in(s, check); return nil }))
					script += "\nand the check\n" + check
				}
				c := y.release(s)
				if y.equal("the change after"+script, tree(c), want); !c.IsZero() {
					commits = append(commits, c.Commit)
				}
			}
			if y.Git("fsck", "--strict", "--no-dangling"); short < 6 {
				t.Errorf("only %d of 24 snapshots took the short cut", short)
			}
		})
	}
}
