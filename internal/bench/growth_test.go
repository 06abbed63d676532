package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

var (
	manyTasks = flag.Int("tasks", 10_000, "tasks to compare with a tenth as many")
	pastRuns  = flag.Int("runs", 1000, "runs before status is timed")
)

// BenchmarkGrowth lands two numbers of one-file tasks in the same repository, each from nothing.
func BenchmarkGrowth(b *testing.B) {
	r := newRig(b, 0)
	for i := range *manyTasks {
		r.Write(fmt.Sprintf("top%d/pkg%d/file%d.txt", i/1000, i/50, i), fmt.Sprintln("file", i))
	}
	r.Sh("git add . && git -c gc.auto=0 commit -qm Files && git gc -q")
	measure := func(tasks int) cost {
		f := newFanOut(r, ".", tasks, 8)
		f.forget()
		defer f.rewind()
		return r.meter(func() { r.served(func() { r.coppice(tasks, f.taskFile(edit)...) }) })
	}
	var few, many []cost
	for b.Loop() {
		few, many = append(few, measure(*manyTasks/10)), append(many, measure(*manyTasks))
	}
	small, large := medianCost(few), medianCost(many)
	report(b, row{
		work: fmt.Sprintf("%d tasks against %d", *manyTasks, *manyTasks/10), coppice: large.String(), baseline: small.String(), goal: "at most 12 times",
		result: fmt.Sprintf("%.1f times the time, %.1f the CPU, %.1f the memory",
			float64(large.wall)/float64(small.wall), float64(large.cpu)/float64(small.cpu), float64(large.memory)/float64(small.memory)),
	})
}

// BenchmarkStatus times both commands by turns, from the start of the process to its end.
func BenchmarkStatus(b *testing.B) {
	r := newRig(b, 200)
	r.Write("../tasks.yaml", "tasks: [{id: nothing, run: 'true'}]")
	r.Sh(fmt.Sprintf("seq %d | xargs -P 4 -I N coppice run -f ../tasks.yaml --gate true >/dev/null", *pastRuns))
	timed := func(program string) time.Duration {
		began := time.Now()
		if _, stderr, err := r.Try(program, "status"); err != nil {
			b.Fatal(err, stderr)
		}
		return time.Since(began)
	}
	var ours, gits []time.Duration
	for b.Loop() {
		for range 100 {
			ours, gits = append(ours, timed("coppice")), append(gits, timed("git"))
		}
	}
	milliseconds := func(times []time.Duration) string { return fmt.Sprintf("%.1f ms", median(times).Seconds()*1e3) }
	report(b, row{
		work: fmt.Sprintf("`status` after %d runs, 200 files", *pastRuns), coppice: milliseconds(ours), baseline: "`git status`: " + milliseconds(gits),
		result: fmt.Sprintf("%.1f times", float64(median(ours))/float64(median(gits))), goal: "within 5 times",
	})
}
