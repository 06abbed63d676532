package telemetry

import (
	"bytes"
	"net/http"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/record"
)

// counts holds what has happened since the daemon started.
type counts struct {
	runs, tasks, gates, answers, cost, tokens, dropped *family
	runTimes, taskTimes, gateTimes                     *family
}

func newCounts() counts {
	c := counts{
		runs:      newFamily(counter, "runs_total", "Runs that ended.", "status", "job_name").with(runEndings...),
		tasks:     newFamily(counter, "tasks_total", "Tasks that ended.", "status", "reason").with("landed", "done", "kept", "skipped", "stopped"),
		gates:     newFamily(counter, "gate_runs_total", "Gate runs that came to a result.", "status").with("passed", "failed"),
		answers:   newFamily(counter, "inbox_settled_total", "Inbox entries that were settled.", "status").with("approved", "denied", "answered"),
		cost:      newFamily(counter, "cost_usd_total", "US dollars spent on models whose price is known.").with(""),
		tokens:    newFamily(counter, "tokens_total", "Tokens that models read and wrote.", "kind").with("input", "output", "cache_read", "cache_write"),
		dropped:   newFamily(counter, "spans_dropped_total", "Spans that the collector refused, or was too slow for.").with(""),
		runTimes:  newFamily(histogram, "run_duration_seconds", "Time from a run's start or resumption to its end.").with(""),
		taskTimes: newFamily(histogram, "task_status_duration_seconds", "Time that a task spent in one status.", "status").with(unended...),
		gateTimes: newFamily(histogram, "gate_duration_seconds", "Time that a gate run took.").with(""),
	}
	for _, reason := range record.Reasons {
		c.tasks.at(string(record.Failed), string(reason))
	}
	return c
}

var (
	runEndings = []string{string(record.Succeeded), string(record.Failed), string(record.Stopped)}
	unended    = []string{string(record.Pending), string(record.Running), string(record.Waiting), string(record.Queued)}
)

type tokens struct {
	kind  string
	count int64
}

func tokensOf(u agents.Usage) [4]tokens {
	return [4]tokens{{"input", u.InputTokens}, {"output", u.OutputTokens}, {"cache_read", u.CacheReadTokens}, {"cache_write", u.CacheWriteTokens}}
}

func (c counts) spend(before, after agents.Usage) {
	c.cost.add(max(0, after.CostUSD-before.CostUSD))
	for i, used := range tokensOf(after) {
		c.tokens.add(float64(max(0, used.count-tokensOf(before)[i].count)), used.kind)
	}
}

// scrape returns all metrics, in Prometheus's text format.
func (r *Recorder) scrape() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scraped = time.Now()
	runs := newFamily(gauge, "runs_active", "Runs that have not ended.").with("")
	tasks := newFamily(gauge, "tasks_active", "Tasks that have not ended.", "status").with(unended...)
	inbox := newFamily(gauge, "inbox_waiting", "Approvals, questions, plans and reviews that wait for a person.").with("")
	for _, run := range r.runs {
		runs.add(1)
		inbox.add(float64(run.waiting()))
		for _, task := range run.tasks {
			tasks.add(1, string(task.status))
		}
	}
	var page bytes.Buffer
	c := r.counts
	for _, f := range []*family{runs, c.runs, c.runTimes, tasks, c.tasks, c.taskTimes, c.gates, c.gateTimes, inbox, c.answers, c.cost, c.tokens, c.dropped} {
		f.write(&page)
	}
	return page.Bytes()
}

// Scraped returns when the metrics were last asked for.
func (r *Recorder) Scraped() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scraped
}

func (r *Recorder) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(r.scrape()) // a scrape that is cut off is repeated
	})
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	return mux
}
