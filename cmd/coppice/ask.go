package main

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// asker puts a run's inbox to the person at the terminal, one entry at a time.
type asker struct {
	client   *orchestrator.Client
	progress *display.Progress
	inbox    chan []orchestrator.InboxEntry
	lines    chan string // nil until the first question
	settled  []string
}

// update gives the asker the inbox as it is now, and never blocks.
func (k *asker) update(inbox []orchestrator.InboxEntry) {
	select {
	case <-k.inbox:
	default:
	}
	k.inbox <- inbox
}

func (k *asker) serve(ctx context.Context) {
	var open []orchestrator.InboxEntry
	var shown orchestrator.InboxEntry
	for {
		select {
		case <-ctx.Done():
			return
		case open = <-k.inbox:
		case line := <-k.lines:
			if shown.ID == "" {
				continue
			}
			if problem := k.settle(ctx, shown, strings.TrimSpace(line)); problem != "" {
				k.progress.Prompt(problem + "\n" + display.Choices(shown))
				continue
			}
			k.settled = append(k.settled, shown.ID)
		}
		open = slices.DeleteFunc(slices.Clone(open), func(e orchestrator.InboxEntry) bool { return slices.Contains(k.settled, e.ID) })
		if slices.ContainsFunc(open, func(e orchestrator.InboxEntry) bool { return e.ID == shown.ID }) {
			continue
		}
		if shown.ID != "" && !slices.Contains(k.settled, shown.ID) {
			k.progress.Prompt("\n" + shown.ID + " no longer waits.\n")
		}
		shown = orchestrator.InboxEntry{}
		k.progress.Resume()
		if len(open) > 0 {
			shown = open[0]
			k.listen()
			k.progress.Prompt("\n" + describeEntry(ctx, k.client, shown) + display.Choices(shown))
		}
	}
}

// listen drops what was typed before the question was shown, which must not answer it.
func (k *asker) listen() {
	_ = discardInput(int(os.Stdin.Fd())) // at worst, it is read as an answer that the person typed
	if k.lines != nil {
		return
	}
	k.lines = make(chan string)
	go func() {
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			k.lines <- scanner.Text()
		}
	}()
}

// settle acts on a typed line, or says what is wrong with it.
func (k *asker) settle(ctx context.Context, entry orchestrator.InboxEntry, line string) (problem string) {
	var err error
	word, rest, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(word); {
	case entry.IsQuestion():
		if n, err := strconv.Atoi(line); err == nil && n >= 1 && n <= len(entry.Options) {
			line = entry.Options[n-1]
		}
		err = k.client.Answer(ctx, entry.ID, line)
	case word == "n" || word == "no":
		err = k.client.Deny(ctx, entry.ID, rest)
	case rest != "": // such as "a safer way, please"
		return "That is not one of the choices."
	case word == "y" || word == "yes":
		err = k.client.Approve(ctx, entry.ID, orchestrator.Once)
	case word == "r" || word == "run":
		err = k.client.Approve(ctx, entry.ID, orchestrator.ForRun)
	case word == "a" || word == "always":
		err = k.client.Approve(ctx, entry.ID, orchestrator.Always)
	default:
		return "That is not one of the choices."
	}
	if err != nil {
		return display.Text(err.Error())
	}
	return ""
}
