package files

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
	"coppice/agents/internal/tooltest"
	"coppice/internal/gittest"
	"coppice/internal/sandbox"
)

// screened makes a call that may not show what is hidden.
func screened(tb testing.TB, w *tooltest.Workspace, hidden []string, name, input string) string {
	tb.Helper()
	found, _ := Tools(w, nil).Find(name)
	use, err := tool.Bind(found, chat.Block{Input: []byte(input)})
	if err != nil {
		tb.Fatal(err)
	}
	policy := permission.Policy{Places: permission.Places{Worktree: w.TempDir(), Hidden: hidden}}
	out, err := use.Run(context.Background(), permission.Authority{}, tool.Terms{Screens: policy.Screen(use.Request)})
	if err != nil {
		tb.Fatal(input, err)
	}
	return out.Text
}

func TestGrepIsTheSameWithRipgrep(t *testing.T) {
	t.Parallel()
	with, without := "PATH="+gittest.Tools(t, "git", "rg"), "PATH="+gittest.Tools(t, "git")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(most int, from ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	content := map[string]string{".gitignore": "ignored\n", "hidden/a": "secret", "empty": "", "-v": "ab", ".dot": "ab", "binary": "ab\x00"}
	for i := range 60 {
		content[fmt.Sprint("f", i)] = pick(1, "", "", byteOrderMark) + pick(7, "a", "b", "ab", "K", "\u212a", "é", "É", "\xff", " ", "1", "\n", "\r\n", "\r")
	}
	w := tooltest.NewWorkspace(t, content)
	w.Repo.Sh("echo ab >ignored; echo secret >untracked; ln -s hidden/a link; rm f0; mkfifo f0")
	grep := func(path, input string) string {
		w.Repo.Env = append(w.Repo.Env, path)
		return screened(t, w, []string{w.Dir() + "/hidden"}, "Grep", input)
	}
	if got := grep(with, `{"pattern": "secret"}`); got != "untracked" {
		t.Errorf("found the secret in %q", got)
	}
	names, _ := regularFiles(w.Dir(), slices.Sorted(maps.Keys(content)))
	narrowed := 0
	for round := range 120 {
		in := grepInput{
			Pattern:    pick(3, "a", "b", "k", "é", ".", ".+", `\w`, `\W`, `\s`, `\n`, `\pL`, "[^a]", "^", "$", `\A`, `\z`, `\b`, `\B`, "(a|é|)", "b?", `\S{2}`, `\x{FFFD}`),
			OutputMode: modeContent, IgnoreCase: random.IntN(3) == 0, Multiline: random.IntN(3) == 0,
		}
		input, _ := json.Marshal(in)
		if round%12 == 0 {
			if want, got := grep(without, string(input)), grep(with, string(input)); got != want {
				t.Errorf("%s gave %q, and with ripgrep %q", input, want, got)
			}
		}
		m, _ := newMatcher(in)
		kept := files{workspace: w}.ripgrep(t.Context(), m, w.Dir(), names)
		for _, name := range names {
			if !slices.Contains(kept, name) && len(m.search(name, []byte(content[name]), 1)) > 0 {
				t.Errorf("%s matches %q, which ripgrep ruled out", input, content[name])
			}
		}
		if len(kept) < len(names) {
			narrowed++
		}
	}
	if narrowed < 80 {
		t.Errorf("ripgrep ruled files out for only %d patterns", narrowed)
	}
}

var tree = flag.String("tree", "", "a checkout of the Linux source, for BenchmarkSearch")

// BenchmarkSearch runs each call and ripgrep by turns, and reports the ratios of their times and of their CPU times.
func BenchmarkSearch(b *testing.B) {
	if *tree == "" {
		b.Skip("needs -tree")
	}
	for _, search := range []struct{ name, tool, input, rg string }{
		{"word", "Grep", `"pattern": "sched_setattr_nocheck"`, "-l sched_setattr_nocheck"},
		{"any-case", "Grep", `"pattern": "pm_resume", "-i": true, "output_mode": "content"`, "-in pm_resume"},
		{"regexp", "Grep", `"pattern": "\\b[A-Z]+_AUTOSUSPEND_\\w+"`, `-l \b[A-Z]+_AUTOSUSPEND_\w+`},
		{"one-type", "Grep", `"pattern": "unsafe", "type": "rust"`, "-l -trust unsafe"},
		{"few-names", "Glob", `"pattern": "**/*.rs"`, "--files --sortr=modified -g*.rs"},
		{"many-names", "Glob", `"pattern": "**/*.c"`, "--files --sortr=modified -g*.c"},
	} {
		b.Run(search.name, func(b *testing.B) {
			w := tooltest.NewWorkspace(b, nil)
			w.Repo = w.Repo.At(*tree)
			var ours, theirs cost
			for b.Loop() {
				theirs.add(func() { w.Repo.Sh("set -f; exec rg $(printf %s '" + search.rg + "') .") })
				ours.add(func() {
					if got := screened(b, w, sandbox.Secrets(os.Environ()), search.tool, "{"+search.input+"}"); strings.HasPrefix(got, "No ") {
						b.Fatal(got)
					}
				})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.cpu.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(float64(ours.cpu)/float64(theirs.cpu), "cpu/rg's")
			b.ReportMetric(float64(ours.wall)/float64(theirs.wall), "time/rg's")
		})
	}
}

type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	cpu := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var used syscall.Rusage
			_ = syscall.Getrusage(who, &used) // it fails only for a bad argument
			total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
		}
		return total
	}
	began, before := time.Now(), cpu()
	work()
	c.wall, c.cpu = c.wall+time.Since(began), c.cpu+cpu()-before
}
