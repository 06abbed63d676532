package shell

import (
	"testing"
	"time"

	"coppice/agents/internal/grade"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
	"coppice/agents/internal/tooltest"
	"coppice/internal/gittest"
	"coppice/internal/proc"
	"coppice/internal/sandbox"
)

// BenchmarkGuardedCommand runs a command by turns with no checks, and graded and in a sandbox that has started.
func BenchmarkGuardedCommand(b *testing.B) {
	const command = `cd "$PWD" && for f in *.txt; do grep -c a "$f" | sort; done > /dev/null`
	w, own := tooltest.NewWorkspace(b, map[string]string{"a.txt": "a\n", "b.txt": "a\n"}), b.TempDir()
	env, group := w.Repo.Env, proc.NewGroup(own)
	gittest.Needs(b, sandbox.Available(b.Context(), group, env))
	box := sandbox.New(group, sandbox.Policy{Env: env, Dir: own + "/box", Caches: own + "/caches", Writable: []string{w.Dir(), w.TempDir()}})
	b.Cleanup(box.Stop)
	policy := permission.Policy{
		Authority: permission.Authority{Mode: permission.Default}, Confined: true,
		Places: permission.Places{Worktree: w.Dir(), Hidden: sandbox.Secrets(env)}, Shell: grade.Shell{Dir: w.Dir(), Root: w.Dir()},
	}
	for _, text := range []string{"Bash(git push *)", "Bash(curl *)", "Bash(npm publish *)", "Read(.env)", "Read(secrets/**)", "Edit(go.sum)"} {
		r, err := rule.Parse(rule.Deny, text, "")
		if err != nil {
			b.Fatal(err)
		}
		policy.Rules = append(policy.Rules, r)
	}
	run := func(s *Shell) time.Duration {
		start := time.Now()
		if text, err := s.Run(b.Context(), tool.Call{}, Command{Text: command}); err != nil {
			b.Fatal(err, text)
		}
		return time.Since(start)
	}
	outside, inside := New(w, nil, env), New(w, box, env)
	first := run(inside)
	var bare, grading, confined time.Duration
	for b.Loop() {
		bare += run(outside)
		start := time.Now()
		if v := policy.Decide(permission.Request{Tool: "Bash", Effect: permission.RunsCommands, Command: command}); v.Decision != rule.Allow {
			b.Fatalf("%+v", v)
		}
		grading += time.Since(start)
		confined += run(inside)
	}
	each := func(total time.Duration) float64 { return total.Seconds() * 1000 / float64(b.N) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first.Seconds()*1000, "first-ms")
	b.ReportMetric(each(bare), "bare-ms")
	b.ReportMetric(each(grading), "grading-ms")
	b.ReportMetric(each(grading+confined-bare), "added-ms")
	b.ReportMetric(float64(grading+confined)/float64(bare), "ratio")
}
