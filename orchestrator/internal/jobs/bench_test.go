package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"coppice/internal/gittest"
	"coppice/messaging"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// BenchmarkTenThousandJobs measures the real daemon while none is due, and then how late one more starts.
func BenchmarkTenThousandJobs(b *testing.B) {
	repo, bin := gittest.New(b, map[string]string{"tasks.yaml": "tasks: [{id: a, run: 'true'}]"}), b.TempDir()
	here := repo.At(".")
	here.Env = os.Environ()
	here.Sh("go build -o " + bin + " coppice/cmd/coppice")
	repo.Env = append(repo.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	b.Cleanup(func() { repo.Sh("coppice daemon stop") })
	connect := func() *messaging.Bus {
		repo.Sh("coppice runs")
		bus, err := daemon.HomeOf(repo.Git("rev-parse", "--absolute-git-dir")).DialIfAlive(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(bus.Close)
		return bus
	}

	bus, farMonth := connect(), (int(time.Now().Month())+5)%12+1
	for i := range 10_000 {
		job := record.Job{ID: jobs.NewID(), Cron: fmt.Sprintf("%d %d %d %d *", i%60, i%24, 1+i%28, farMonth), TZ: "Europe/Paris", Goal: "Tidy up"}
		call(b, bus, protocol.PutJob, protocol.PutJobRequest{Job: job})
	}
	repo.Sh("coppice daemon stop")
	began := time.Now()
	bus = connect()
	restart := time.Since(began)

	const idleFor = 10 * time.Second
	pid := call(b, bus, protocol.Hello, protocol.None{}).PID
	var busy time.Duration
	var late []time.Duration
	for b.Loop() {
		before := cpuTime(b, pid)
		time.Sleep(idleFor)
		busy += cpuTime(b, pid) - before
		late = append(late, lateness(b, repo, bus)...)
	}
	slices.Sort(late)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(restart.Seconds(), "restart-s")
	b.ReportMetric(100*busy.Seconds()/idleFor.Seconds()/float64(b.N), "idle-%-of-core")
	b.ReportMetric(late[len(late)/2].Seconds()*1000, "median-late-ms")
	b.ReportMetric(late[len(late)-1].Seconds()*1000, "worst-late-ms")
}

// lateness returns, for ten firings, the time from the slot until the engine had the run.
func lateness(b *testing.B, repo *gittest.Repo, bus *messaging.Bus) (late []time.Duration) {
	repo.Sh("coppice cron add '@every 1s' -f tasks.yaml --name due")
	defer repo.Sh("coppice cron rm due")
	for len(late) < 10 {
		time.Sleep(time.Second)
		late = nil
		for _, slot := range call(b, bus, protocol.JobHistory, protocol.JobRequest{Job: "due"}) {
			switch slot.Status {
			case record.Failed:
				b.Fatal(slot.Detail)
			case record.Succeeded:
				late = append(late, call(b, bus, protocol.Watch, protocol.WatchRequest{Run: slot.Run}).Run.Activated.Sub(slot.Slot))
			}
		}
	}
	return late
}

func call[Request, Reply any](b *testing.B, bus *messaging.Bus, to messaging.Endpoint[Request, Reply], request Request) Reply {
	b.Helper()
	reply, err := to.Call(b.Context(), bus, request)
	if err != nil {
		b.Fatal(err)
	}
	return reply
}

// cpuTime adds up the time that a process's threads have run.
func cpuTime(b *testing.B, pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		b.Skip("it needs Linux's /proc")
	}
	for _, path := range threads {
		text, _ := os.ReadFile(path) // a thread may have ended
		first, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}
