package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/internal/playback"
	"coppice/orchestrator"
)

var crashMessages = flag.Int("crash.messages", 400, "messages of the mail crash test")

// TestCrashesWithMail writes to four agents while the daemon is killed again and
// again. The agents answer, finish, and are resumed by the next message.
func TestCrashesWithMail(t *testing.T) {
	t.Parallel()
	reply := func(r playback.Request) playback.Reply {
		if len(r.Tools) == 0 || !strings.Contains(r.LastText, "letter") {
			return playback.Reply{Text: "Read."}
		}
		input, _ := json.Marshal(map[string]string{"to": "user", "message": fmt.Sprint("turn ", r.Turn)})
		return playback.Reply{Calls: []playback.Call{{Name: "SendMessage", Input: playback.JSON(input)}}}
	}
	repo := newRepo(t, map[string]string{"tasks.yaml": "tasks: [{id: reader, each: [a, b, c, d], prompt: Read your mail}]"}, reply)
	repo.Env = append(repo.Env, "COPPICE_MAX_TURNS=100000", "COPPICE_BUDGET_USD=100000")
	ctx := t.Context()
	client, err := orchestrator.Open(ctx, orchestrator.Options{Dir: repo.Dir, Env: repo.Env})
	check(t, err)
	defer client.Close()
	_, err = client.Start(ctx, orchestrator.Request{File: "tasks.yaml"})
	check(t, err)

	readers, each := []string{"reader/a", "reader/b", "reader/c", "reader/d"}, *crashMessages/4
	var sent atomic.Int64
	var senders errgroup.Group
	for _, reader := range readers {
		senders.Go(func() error {
			for i := range each {
				if _, err := client.Send(ctx, reader, fmt.Sprint("letter ", i)); err != nil {
					return err
				}
				sent.Add(1)
			}
			return nil
		})
	}
	done, kills := make(chan error, 1), 0
	go func() { done <- senders.Wait() }()
	random, spacing := rand.New(rand.NewPCG(*crashSeed, 0)), int64(min(each, 250))
	for next := spacing; done != nil; {
		select {
		case err := <-done:
			check(t, err)
			done = nil
		case <-time.After(time.Millisecond):
			if sent.Load() < next {
				continue
			}
			if daemon, _ := client.Daemon(ctx); daemon.Running && syscall.Kill(daemon.PID, syscall.SIGKILL) == nil {
				kills, next = kills+1, sent.Load()+1+random.Int64N(2*spacing)
			}
		}
	}
	for _, reader := range readers { // it also resumes one that was given up after many crashes
		receipts, err := client.Send(ctx, reader, fmt.Sprint("letter ", each))
		check(t, err)
		check(t, client.AwaitRead(ctx, receipts[0].ID))
	}
	run, err := client.Wait(ctx, "", nil)
	check(t, err)
	if t.Logf("%d messages, %d kills", sent.Load(), kills); run.Status != orchestrator.Succeeded || kills == 0 {
		t.Errorf("the run is %+v", run)
	}

	answers := map[string][]string{}
	check(t, client.Mail(ctx, false, func(mail []orchestrator.Message) error {
		for _, m := range mail {
			answers[m.From] = append(answers[m.From], m.ID)
		}
		return nil
	}))
	var want []string
	for i := range each + 1 {
		want = append(want, fmt.Sprint(i))
	}
	for _, reader := range readers {
		var log strings.Builder
		check(t, client.Logs(ctx, reader, false, func(entry orchestrator.LogEntry) { log.WriteString(entry.Text + "\n") }))
		if got := captures(`\| letter (\d+)`, log.String()); !slices.Equal(got, want) {
			t.Errorf("%s read %v", reader, got)
		}
		if got, acknowledged := answers[run.ID+"/"+reader], captures(`Sent (\w+) to user`, log.String()); len(got) == 0 || !slices.Equal(got, acknowledged) {
			t.Errorf("%s sent %v, and the user got %v", reader, acknowledged, got)
		}
	}
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
