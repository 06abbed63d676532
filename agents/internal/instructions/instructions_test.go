package instructions

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

// loadAfter runs a script in a worktree, beside the folders user and checkout.
func loadAfter(t *testing.T, script string) *Set {
	t.Helper()
	dir := gittest.Folder(t, t.TempDir())
	dir.Sh("mkdir -p user checkout tree/.claude/rules tree/sub/deep; cd tree; " + script)
	return Load(Sources{
		Home: dir.Dir, UserDir: filepath.Join(dir.Dir, "user"), Checkout: filepath.Join(dir.Dir, "checkout"), Worktree: filepath.Join(dir.Dir, "tree"),
		Allow: func(path string) bool { return filepath.Base(path) != "denied" },
	})
}

var mark = regexp.MustCompile(`=\w+`)

func marks(text string) string { return strings.Join(mark.FindAllString(text, -1), "") }

func TestLoad(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ script, want, warning string }{
		{"echo =a >CLAUDE.md; echo =b >.claude/CLAUDE.md; echo =c >AGENTS.md", "=a=b", ""},
		{"echo =c >AGENTS.md; echo =sub >sub/CLAUDE.md", "=c", ""},
		{"echo =c >AGENTS.md; ln -s AGENTS.md CLAUDE.md", "=c", ""},
		{"echo =a >CLAUDE.md; echo =user @~/x >../user/CLAUDE.md; echo =x >../x; echo =local >../checkout/CLAUDE.local.md; echo =rule >.claude/rules/r.md", "=user=x=a=local=rule", ""},
		{"echo '=a @sub/b.md, @nobody' >CLAUDE.md; echo '=b @c @../CLAUDE.md' >sub/b.md; echo =c >sub/c", "=a=b=c", ""},
		{"printf '=a `@b`\\n```\\n@b\\n```\\n<!--\\n=hidden @b\\n-->\\n' >CLAUDE.md; echo =b >b", "=a", ""},
		{"echo @1 >CLAUDE.md; for i in 1 2 3 4 5; do echo =$i @$((i+1)) >$i; done", "=1=2=3=4", "more than 4 imports deep"},
		{"echo =out >../out; echo =a @../out >CLAUDE.md", "=a", "outside the project"},
		{"echo =out >../out; ln -s ../out CLAUDE.md", "", "outside the project"},
		{"echo =no >denied; ln -s denied link; echo =a @link >CLAUDE.md", "=a", "may not read"},
		{"mkfifo CLAUDE.md", "", "not a regular file"},
		{"(echo =a; seq 20000; echo =z) >CLAUDE.md", "=a", "cut after 40000 bytes"},
	} {
		set := loadAfter(t, tt.script)
		if got := marks(set.Text); got != tt.want || (len(set.Warnings) > 0) != (tt.warning != "") || !strings.Contains(fmt.Sprint(set.Warnings), tt.warning) {
			t.Errorf("%s: got %q, %v", tt.script, got, set.Warnings)
		}
	}
}

func TestTouchGivesEachFileOnce(t *testing.T) {
	t.Parallel()
	set := loadAfter(t, `echo =sub >sub/CLAUDE.md; echo =deep >sub/deep/AGENTS.md; printf -- '---\npaths: ["*.{go,rs}"]\n---\n=code' >.claude/rules/code.md`)
	if set.Text != "" {
		t.Errorf("at the start: %q", set.Text)
	}
	for _, step := range [][2]string{{"a.txt", ""}, {"../elsewhere.go", ""}, {"sub/a.txt", "=sub"}, {"sub/deep/a.go", "=deep=code"}, {"sub/deep/b.rs", ""}} {
		if got := marks(set.Touch(step[0])); got != step[1] {
			t.Errorf("Touch(%q) = %q, want %q", step[0], got, step[1])
		}
	}
}
