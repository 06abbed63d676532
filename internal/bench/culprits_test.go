package bench

import (
	"fmt"
	"testing"
)

// BenchmarkCulprits lands 64 branches of which 3 fail the gate.
func BenchmarkCulprits(b *testing.B) {
	for _, gate := range []struct{ name, output, command string }{
		{"silent", "names nothing", "! git grep -q broken"},
		{"names-first", "names the first", `! git grep -l broken | head -1 | grep .`},
		{"names-all", "names all", "! git grep -l broken"},
	} {
		b.Run(gate.name, func(b *testing.B) {
			var run result
			for b.Loop() {
				r, args := newRig(b, 64), []string{"land", "--gate", gate.command}
				for i := range 64 {
					line := "fine"
					if i == 9 || i == 30 || i == 52 {
						line = "broken"
					}
					args = append(args, fmt.Sprint("branch", i))
					r.Sh(fmt.Sprintf("git checkout -qb branch%d main; echo %s >>%s; git commit -qam Edit; git checkout -q main", i, line, fileName(i)))
				}
				run, _ = r.coppice(61, args...)
			}
			report(b, row{work: "64 branches, 3 red; the gate " + gate.output, coppice: fmt.Sprint(run.GateRuns, " gate runs")})
		})
	}
}
