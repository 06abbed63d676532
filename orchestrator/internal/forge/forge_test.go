package forge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"coppice/internal/proc"
)

// standIn plays gh and glab. It refuses flags that the real ones lack, and calls
// for which they would prompt. Each flag's value is left in a file of its name.
const standIn = `#!/bin/sh
tool=${0##*/} command="${0##*/} $1 $2"
shift 2
die() { echo "$command: $*" >&2; exit 1; }
[ -e logged-out ] && die "run $tool auth login"
[ "$GH_PROMPT_DISABLED$GLAB_NO_PROMPT$GH_FORCE_TTY" = 11 ] || die "could prompt"
case $command in
"gh pr list") required="head base state json" ;;
"gh pr create") required="head base title body-file" ;;
"gh pr edit") required="title body-file" ;;
"glab mr list") required="source-branch target-branch output" ;;
"glab mr create") required="source-branch target-branch title description yes head" ;;
"glab mr update") required="title description" ;;
*) die "unknown command" ;;
esac
case $command in *edit | *update) [ "$1" = 7 ] || die "no such number: $1"; shift ;; esac
given=
for arg; do
	name=${arg%%=*}
	name=${name#--}
	case " $required repo " in *" $name "*) ;; *) die "unknown flag $arg" ;; esac
	case $arg in *= | --description=-) die "would prompt for $name" ;; --body-file=-) cat >description ;; esac
	printf %s "${arg#*=}" >"$name"
	given="$given $name "
done
for name in $required repo; do
	case $given in *" $name "*) ;; *) die "missing --$name" ;; esac
done
case $command in
"gh pr list")
	[ "$(cat json)" = number,url,isCrossRepository ] || die "unknown JSON field"
	[ -e created ] && ours=',{"number":7,"url":"https://forge.test/7","isCrossRepository":false}'
	echo '[{"number":6,"url":"https://forge.test/6","isCrossRepository":true}'"$ours]" ;;
"glab mr list")
	[ -e created ] && ours=',{"id":99,"iid":7,"web_url":"https://forge.test/7","source_project_id":1,"target_project_id":1}'
	echo '[{"id":98,"iid":6,"web_url":"https://forge.test/6","source_project_id":2,"target_project_id":1}'"$ours]" ;;
*create)
	[ -e created ] && die "already exists"
	: >created
	printf '!7 %s\n https://forge.test/7\n\n' "$(cat title)" ;;
esac
`

// bin holds a folder for each set of installed tools. The scripts are written
// before any test forks, since a file open for writing cannot be run.
var bin string

func TestMain(m *testing.M) {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var err error
	bin, err = os.MkdirTemp("", "forge")
	must(err)
	for _, program := range []string{"gh", "glab"} {
		must(os.Mkdir(filepath.Join(bin, program), 0o755))
		must(os.WriteFile(filepath.Join(bin, program, program), []byte(standIn), 0o755))
	}
	m.Run()
	must(os.RemoveAll(bin))
}

func pathWith(programs ...string) string {
	path := "PATH="
	for _, program := range programs {
		path += filepath.Join(bin, program) + ":"
	}
	return path
}

// newForge returns a forge, and a reader for the last value of a flag.
func newForge(t *testing.T, remote string) (*Forge, func(flag string) string) {
	t.Helper()
	dir := t.TempDir()
	f, err := find(remote, []string{pathWith("gh", "glab") + "/usr/bin:/bin", "GH_FORCE_TTY=1"}, proc.NewGroup(dir), dir)
	if err != nil {
		t.Fatal(err)
	}
	return f, func(flag string) string {
		value, _ := os.ReadFile(filepath.Join(dir, flag))
		return string(value)
	}
}

func TestPublishCreatesThenUpdates(t *testing.T) {
	t.Parallel()
	for remote, flags := range map[string]map[string]string{
		"git@github.test:o/r.git":   {"repo": "github.test/o/r", "head": "coppice/k3", "base": "main"},
		"git@gitlab.test:g/s/r.git": {"repo": "https://gitlab.test/g/s/r", "source-branch": "coppice/k3", "target-branch": "main"},
	} {
		t.Run(remote, func(t *testing.T) {
			t.Parallel()
			f, flag := newForge(t, remote)
			if url, err := f.Open(t.Context(), "coppice/k3", "main"); url != "" || err != nil {
				t.Fatalf("with only a fork's pull request, Open = %q, %v", url, err)
			}
			for _, text := range []string{"--web $(exit 1) https://else.test/1", `'second' "try" é`} {
				url, err := f.Publish(t.Context(), PullRequest{Head: "coppice/k3", Base: "main", Title: text, Body: text + "\n- more"})
				if url != "https://forge.test/7" || err != nil {
					t.Fatalf("Publish = %q, %v", url, err)
				}
				if flag("title") != text || flag("description") != text+"\n- more" {
					t.Errorf("sent %q and %q for %q", flag("title"), flag("description"), text)
				}
			}
			for name, want := range flags {
				if got := flag(name); got != want {
					t.Errorf("--%s = %q, want %q", name, got, want)
				}
			}
			if url, err := f.Open(t.Context(), "coppice/k3", "main"); url != "https://forge.test/7" || err != nil {
				t.Errorf("Open = %q, %v", url, err)
			}
		})
	}
}

func TestTextIsFitted(t *testing.T) {
	t.Parallel()
	f, flag := newForge(t, "git@gitlab.test:o/r")
	publish := func(title, body string) (string, string) {
		if _, err := f.Publish(t.Context(), PullRequest{Head: "h", Base: "b", Title: title, Body: body}); err != nil {
			t.Fatal(err)
		}
		return flag("title"), flag("description")
	}
	for _, c := range []struct{ title, body, wantTitle, wantBody string }{
		{"", "", "h", "h"},
		{"two\nlines", "-", "two lines", `\-`},
		{"t", "a\x00\xff\r\n/merge\r\n/label ~x\n/usr/bin", "t", "a\uFFFD\n\\/merge\n\\/label ~x\n/usr/bin"},
	} {
		if title, body := publish(c.title, c.body); title != c.wantTitle || body != c.wantBody {
			t.Errorf("%q, %q became %q, %q", c.title, c.body, title, body)
		}
	}
	long := "x" + strings.Repeat("é", 100_000)
	title, body := publish(long, long)
	if len(title) > 255 || len(body) > 65_536 || !utf8.ValidString(title+body) || !strings.HasSuffix(body, "(cut to fit)") {
		t.Errorf("long text became %d and %d bytes", len(title), len(body))
	}
}

func TestErrorCarriesTheToolsAdvice(t *testing.T) {
	t.Parallel()
	f, _ := newForge(t, "https://me:secret@github.test/o/r")
	if err := os.WriteFile(filepath.Join(f.dir, "logged-out"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := f.Publish(t.Context(), PullRequest{Head: "h", Base: "b"})
	if err == nil || !strings.Contains(err.Error(), "run gh auth login") {
		t.Errorf("error = %v", err)
	}
}

func TestFind(t *testing.T) {
	t.Parallel()
	both := pathWith("gh", "glab")
	for _, c := range []struct{ remote, env, want string }{
		{"https://me:secret@GitHub.com/o/r.git/", both, "gh github.com/o/r"},
		{"ssh://git@ssh.github.com:443/o/r.git", both, "gh github.com/o/r"},
		{"git@github.com-work:o/r.git", both, "gh github.com/o/r"},
		{"git@work:o/r.git", both, "gh "},
		{"https://git.corp.test:8443/o/gitlab", both, "gh git.corp.test:8443/o/gitlab"},
		{"ssh://git@gitlab.corp.test:2222/g/s/r.git", both, "glab https://gitlab.corp.test/g/s/r"},
		{"git@git.corp.test:o/r", both + "\nGITLAB_HOST=https://git.corp.test", "glab https://git.corp.test/o/r"},
		{"git@git.corp.test:o/r", both + "\nCI_SERVER_HOST=git.corp.test", "glab https://git.corp.test/o/r"},
		{"http://git.corp.test/o/r", pathWith("glab"), "glab http://git.corp.test/o/r"},
		{"/srv/gitlab/r.git", both, "gh "},
		{"git@gitlab.com:o/r", pathWith("gh"), "a pull request needs glab (https://gitlab.com/gitlab-org/cli)"},
		{"../r.git", pathWith(), "a pull request needs gh (https://cli.github.com) or glab (https://gitlab.com/gitlab-org/cli)"},
	} {
		var got string
		if f, err := find(c.remote, strings.Split(c.env, "\n"), nil, ""); err != nil {
			got, _, _ = strings.Cut(err.Error(), " on the PATH")
		} else {
			got = f.tool.program + " " + f.repository
		}
		if got != c.want {
			t.Errorf("find(%q) = %q, want %q", c.remote, got, c.want)
		}
	}
}
