package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"coppice/internal/natstest"
	"coppice/internal/proc"
)

// BenchmarkWorkers gives each worker the same share of tasks that mostly wait. Each has a clone with no remote.
func BenchmarkWorkers(b *testing.B) {
	const many, places, rounds, wait = 8, 2, 3, 10
	r := newRig(b, 200)
	r.Env = append(r.Env, "COPPICE_NATS_URL="+natstest.Start(b, natstest.Options{}).URL(), "COPPICE_PROJECT=bench", "COPPICE_WORKER_PARALLEL=0")
	procs := proc.NewGroup("workers of " + r.Dir)
	b.Cleanup(func() { _ = procs.Kill() }) // they are idle
	for i := range many {
		clone := filepath.Join(r.Dir, "..", fmt.Sprint("worker", i))
		r.Git("clone", "-q", "--no-local", ".", clone)
		r.At(clone).Git("remote", "rm", "origin")
		args := []string{"coppice", "worker", "--parallel", fmt.Sprint(places), "--label", fmt.Sprint("w", i)}
		if _, err := procs.Start(b.Context(), proc.Command{Args: args, Dir: clone, Env: r.Env}); err != nil {
			b.Fatal(err)
		}
	}
	r.Sh(fmt.Sprintf(`for i in $(seq 600); do test $(coppice workers | grep -c "of %d") = %d && exit; sleep 0.1; done; exit 1`, places, many))
	run := func(tasks, seconds int, labels ...string) time.Duration {
		var files []string
		for i := range tasks {
			files = append(files, fileName(i))
		}
		file, _ := json.Marshal([]map[string]any{{"id": "edit", "run": fmt.Sprintf("sleep %d; %s", seconds, edit), "each": files, "labels": labels}})
		r.Write("../tasks.json", string(file))
		_, took := r.coppice(tasks, "run", "-f", "../tasks.json", "--gate", "true", "--parallel", "1000")
		return took
	}
	run(many*places, 1) // so that all have their worktrees
	var alone, together []time.Duration
	for b.Loop() {
		alone, together = append(alone, run(places*rounds, wait, "w0")), append(together, run(many*places*rounds, wait))
	}
	report(b, row{
		work:    fmt.Sprintf("%d workers of %d places, %d tasks that wait %d s", many, places, many*places*rounds, wait),
		coppice: seconds(together), baseline: fmt.Sprintf("one worker, %d tasks: %s", places*rounds, seconds(alone)),
		result: fmt.Sprintf("%.2f times the throughput", many*median(alone).Seconds()/median(together).Seconds()), goal: "7 times",
	})
}
