package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"coppice/internal/playback"
	"coppice/orchestrator"
)

// TestCrashesWithClaims has agents race for every task on the list while the
// daemon is killed. Each completes the odd ones that it won, and leaves the rest.
func TestCrashesWithClaims(t *testing.T) {
	t.Parallel()
	const entries, agents, kills = 60, 6, 3
	var all []string
	for i := range entries {
		all = append(all, fmt.Sprint(i+1))
	}
	isOdd := func(id string) bool { return id[len(id)-1]%2 == 1 }
	killed := make(chan struct{})
	reply := func(r playback.Request) playback.Reply {
		switch r.Turn {
		case 0:
			return updates(all, "in_progress")
		case 1:
			<-killed
			return updates(slices.DeleteFunc(claimsIn(r.LastText), func(id string) bool { return !isOdd(id) }), "completed")
		}
		return playback.Reply{Text: "Done."}
	}
	goOn := sync.OnceFunc(func() { close(killed) })
	defer goOn()
	repo := newRepo(t, map[string]string{"tasks.yaml": "tasks: [{id: racer, each: [" + strings.Join(all[:agents], ",") + "], prompt: Claim}]"}, reply)
	ctx := t.Context()
	client, err := orchestrator.Open(ctx, orchestrator.Options{Dir: repo.Dir, Env: repo.Env})
	check(t, err)
	defer client.Close()
	for _, id := range all {
		_, err := client.AddTask(ctx, "Task "+id, "", nil)
		check(t, err)
	}
	_, err = client.Start(ctx, orchestrator.Request{File: "tasks.yaml"})
	check(t, err)

	// An owner, once seen, must stay the owner through every crash.
	owners := map[string]string{}
	awaitOwners := func(count int) {
		for deadline := time.Now().Add(2 * time.Minute); ; <-time.After(5 * time.Millisecond) {
			tasks, err := client.Tasks(ctx, false)
			check(t, err)
			for _, task := range tasks[:entries] {
				if seen := owners[task.ID]; seen != "" && seen != task.Owner || time.Now().After(deadline) {
					t.Fatalf("task %s was %q's, and is %+v", task.ID, seen, task)
				} else if task.Owner != "" {
					owners[task.ID] = task.Owner
				}
			}
			if len(owners) >= count {
				return
			}
		}
	}
	for kill := range kills {
		awaitOwners(1 + kill*entries/kills)
		daemon, err := client.Daemon(ctx)
		check(t, err)
		check(t, syscall.Kill(daemon.PID, syscall.SIGKILL))
		t.Logf("killed with %d tasks claimed", len(owners))
	}
	awaitOwners(entries)
	for _, id := range all[:agents] { // one that ended now would release its claims to those still racing
		for results, deadline := 0, time.Now().Add(2*time.Minute); results < entries && time.Now().Before(deadline); <-time.After(50 * time.Millisecond) {
			results = len(captures(`(Updated task|already claimed)`, logOf(t, client, "racer/"+id)))
		}
	}
	goOn()
	run, err := client.Wait(ctx, "", nil)
	if check(t, err); run.Status != orchestrator.Succeeded {
		t.Fatalf("the run is %+v", run)
	}

	winners := map[string][]string{}
	for _, task := range run.Tasks {
		for _, id := range claimsIn(logOf(t, client, task.ID)) {
			winners[id] = append(winners[id], run.ID+"/"+task.ID)
		}
	}
	tasks, err := client.Tasks(ctx, false)
	check(t, err)
	for _, task := range tasks[:entries] {
		if !slices.Equal(winners[task.ID], []string{owners[task.ID]}) {
			t.Errorf("task %s was %s's, and %q were told that they had it", task.ID, owners[task.ID], winners[task.ID])
		}
		if completed := task.Done && task.Owner == owners[task.ID]; completed != isOdd(task.ID) || !completed && task.Owner != "" {
			t.Errorf("task %s ended as %+v", task.ID, task)
		}
	}
}

func updates(ids []string, status string) playback.Reply {
	reply := playback.Reply{Text: "On to " + status + "."}
	for _, id := range ids {
		reply.Calls = append(reply.Calls, playback.Call{Name: "TaskUpdate", Input: playback.JSON(fmt.Sprintf(`{"taskId":%q,"status":%q}`, id, status))})
	}
	return reply
}

func claimsIn(text string) []string { return captures(`Updated task "(\d+)" \[in_progress\]`, text) }

func logOf(t *testing.T, client *orchestrator.Client, agent string) string {
	t.Helper()
	var log strings.Builder
	check(t, client.Logs(t.Context(), agent, false, func(entry orchestrator.LogEntry) { log.WriteString(entry.Text + "\n") }))
	return log.String()
}
