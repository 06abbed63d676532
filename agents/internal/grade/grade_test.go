package grade

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

// The verdicts on commands are tested in package permission, from its testdata/commands.txt.

func quoted(code string) string { return "'" + strings.ReplaceAll(code, "'", `'\''`) + "'" }

// nestings put code at %s, or in quotes at %q. Some run it and some do not.
var nestings = []string{
	"true && %s", "false || %s", "echo | %s", "(%s\n)", "{ %s\n}", "echo $( %s\n)", `echo "$( %s` + "\n)\"", "echo `%s`",
	"cat <( %s\n)", "v=$( %s\n)", "echo ${none:-$( %s\n)}", `echo "${none:-%q}"`, "echo ${none:-%q}", "[[ -n $( %s\n) ]]",
	"if %s\nthen :; fi", "for i in 1; do %s\ndone", "case a in a) %s\n;; esac", "f() { %s\n}; f", "time %s", "! %s",
	"cat <<E\n$( %s\n)\nE", "cat <<-E\n\t%s\n\tE", "cat <<'E'\n%s\nE", "cat <<E\nE\\\n\n%s\nE", "bash <<'F'\n%s\nF", "bash <<< %q",
	"eval %q", "sh -c %q", "bash -ec %q", "v=%q; eval \"$v\"", "v=%q; $v", "trap %q EXIT", "echo %q", "echo %q | sh",
	"env %s", "command %s", "nice %s", "xargs sh -c %q <<< a", `find . -prune -exec sh -c %q \;`, "git -c alias.x=!%q x",
	"echo # %s", "echo # \\\n%s", "echo \\\n%s", "echo a#%s", `echo "%s"`, `echo $'\''; %s`, `echo \'; %s #'`, "echo $((1)); %s",
	"echo \"$\\\n( %s\n)\"", "cat <<E\n$\\\n( %s\n)\nE", "cat <<E\n$(echo '\nE\n%s\n')\nE", "echo $(cat <<'E'\nE)\n%s\nE\n)",
	"cat <<E\n \\\nE\necho '$( %s\n)'\nE", "cat <<-E\n\t\\\nE\n%s\nE", "echo `echo '`; %s; echo `'`", "echo \"${none#'$( %s )'}\"",
	"echo ${none:-<( %s\n)} | cat", "echo \"${none:-\"$( %s\n)\"}\"", "echo a\\\r\n%s", "echo $[1]; %s", "echo $( (%s\n) )", "echo $((%s\n) )",
	"echo `echo # `; %s", "echo ${none:-a #}; %s", "echo $(( $( %s\n) ))", "v=a[\\$\\(%q\\)]; echo $((v))",
}

// TestWhatBashRunsIsSeen has bash run one harmless command in random nestings. Whenever it does, a part must tell of it.
func TestWhatBashRunsIsSeen(t *testing.T) {
	t.Parallel()
	gittest.Tools(t, "bash")
	repo := gittest.New(t, nil)
	random, ran := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 300 {
		command := "touch marker"
		for depth := range 1 + i/len(nestings)%3 {
			nesting := nestings[i%len(nestings)]
			if depth > 0 {
				nesting = nestings[random.IntN(len(nestings))]
			}
			command = strings.NewReplacer("%s", command, "%q", quoted(command)).Replace(nesting)
		}
		parts := Shell{Dir: repo.Dir, Root: repo.Dir}.Grade(command)
		_, _, _ = repo.Try("bash", "-c", command) // many are not even valid
		if os.Remove(repo.Dir+"/marker") != nil {
			continue
		}
		ran++
		if parts.ReadOnly() || !slices.ContainsFunc(parts, func(p Part) bool {
			return slices.ContainsFunc(append(p.Spellings, p.Text()), func(text string) bool {
				return strings.HasPrefix(text, "touch ") || strings.HasPrefix(text, Unknown) || text == "git "+Unknown
			})
		}) {
			t.Errorf("%q ran touch, but its parts are %+v", command, parts)
		}
	}
	if ran < 100 {
		t.Errorf("only %d commands ran", ran)
	}
}

func TestWhatIsTooLargeToFollowIsUnresolved(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"length":    "echo " + strings.Repeat("a", maxCommand),
		"wrappers":  strings.Repeat("nice ", 1000) + "ls",
		"braces":    "echo " + strings.Repeat("{1..9000} ", 100),
		"doubling":  "v=aaaaaaaa;" + strings.Repeat("v=$v$v;", 100),
		"loops":     strings.Repeat("for i in {1..100}; do ", 10) + "ls" + strings.Repeat("; done", 10),
		"recursion": `v='eval "$v"; eval "$v"; eval "$v"'; eval "$v"`,
		"nesting":   "echo " + strings.Repeat("$(echo ", 20000) + strings.Repeat(")", 20000),
		"find":      "find . " + strings.Repeat("-exec find . ", 2000),
	} {
		parts := Shell{Dir: t.TempDir()}.Grade(command)
		if !slices.ContainsFunc(parts, func(p Part) bool { return p.Opaque && slices.Contains(p.Spellings, Unknown) }) {
			t.Errorf("%s: no part is unresolved", name)
		}
	}
}

func FuzzGrade(f *testing.F) {
	for _, nesting := range nestings {
		f.Add(strings.NewReplacer("%s", "git -C a log -p >x", "%q", "'sed -n p ${a[1]:2} {b,c}'").Replace(nesting))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, command string) {
		for _, p := range (Shell{Dir: dir, Root: dir, Home: dir}).Grade(command) {
			if p.ReadOnly && (p.Opaque || slices.ContainsFunc(p.Files, func(f File) bool { return f.Use == Writes })) {
				t.Errorf("%q: a read-only part may write: %+v", command, p)
			}
			for _, file := range p.Files {
				if !strings.HasPrefix(file.Path, "/") && !strings.HasPrefix(file.Path, Unknown) {
					t.Errorf("%q: %q is relative", command, file.Path)
				}
			}
		}
	})
}
