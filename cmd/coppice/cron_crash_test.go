package main

import (
	"encoding/json"
	"os"
	"testing"

	"coppice/internal/gittest"
	"coppice/orchestrator"
)

// TestAFiringCrashesAtEveryWrite needs the killpoints tag.
func TestAFiringCrashesAtEveryWrite(t *testing.T) {
	t.Parallel()
	for _, point := range []string{
		"after-store-jobs 1", "before-store-job_steps 1", "after-store-job_steps 1", "before-store-runs 1",
		"after-store-runs 1", "before-store-job_steps 2", "after-store-job_steps 2",
	} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			side := gittest.Folder(t, t.TempDir())
			repo := newRepo(t, map[string]string{"tasks.yaml": "tasks: [{id: a, run: echo line >>lines}]"}, nil)
			side.Write("plan", point)
			repo.Env = append(repo.Env, "COPPICE_KILL_PLAN="+side.Dir+"/plan")

			repo.Sh("coppice cron add '@every 1s' --once -f tasks.yaml --name once")
			if _, err := os.Stat(side.Dir + "/plan.seen"); err != nil {
				t.Skip("this build has no kill points")
			}
			repo.Sh(awaiting("coppice cron history once | grep -E 'succeeded|failed|stopped'"))
			var slots []orchestrator.Slot
			var runs []orchestrator.Summary
			if json.Unmarshal([]byte(repo.Sh("coppice cron history once --json")), &slots) != nil || json.Unmarshal([]byte(repo.Sh("coppice runs --json")), &runs) != nil ||
				len(slots) != 1 || len(runs) != 1 || slots[0].Run != runs[0].ID || slots[0].Status != orchestrator.Succeeded {
				t.Errorf("slots %+v, runs %+v", slots, runs)
			}
			if _, err := os.Stat(side.Dir + "/plan"); err == nil {
				t.Error("the daemon was not killed")
			}
			if lines := repo.Git("show", "main:lines"); lines != "line" {
				t.Errorf("the job wrote %q", lines)
			}
		})
	}
}
