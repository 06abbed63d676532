package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
)

const (
	cutOffCall = "Your reply reached the output limit in the middle of this call, so it did not run. " +
		"Do it in smaller steps: write part of a large file, for one, and add the rest with Edit."
	cutOffText = "Your reply reached the output limit. Go on from exactly where it stopped."
	emptyReply = "Your reply was empty. Go on with the task or, if it is done, give your report."

	stopAtCutOffs = 3
)

// takeInputs stores, in one write, all that the model has yet to be told.
func (l *Loop) takeInputs(ctx context.Context, offered []Input) error {
	var inputs []chat.Entry
	taken := map[string]bool{}
	for _, in := range offered {
		if taken[in.ID] || l.History.HasInput(in.ID) {
			continue
		}
		if strings.TrimSpace(in.Text) == "" {
			return fmt.Errorf("start agent: input %q is empty", in.ID)
		}
		taken[in.ID] = true
		inputs = append(inputs, chat.Entry{Kind: chat.KindInput, ID: in.ID, Body: strings.ToValidUTF8(in.Text, "\uFFFD")})
	}
	if len(inputs) == 0 && l.History.Finished() {
		return nil
	}
	var opening []chat.Entry
	if !l.History.Started() {
		if len(inputs) == 0 {
			return errors.New("start agent: it has no brief")
		}
		opening = append(opening, chat.Entry{Kind: chat.KindSetup, Body: l.System, Tools: l.Tools.Tools.Defs()})
	}
	if l.History.Folder() != l.Folder {
		opening = append(opening, chat.Entry{Kind: chat.KindFolder, Body: l.Folder})
	}
	return l.History.Append(ctx, append(opening, inputs...)...)
}

// record stores a reply in one write with what a faulty one calls for, so that
// no crash can leave it looking sound.
func (l *Loop) record(ctx context.Context, reply chat.Entry) error {
	entries := []chat.Entry{reply}
	switch reply.Stop {
	case chat.StopRefusal:
		if err := l.History.Append(ctx, reply); err != nil {
			return err
		}
		return &chat.Error{Model: reply.Model, Message: "the model declined to go on; reword the task or try another model"}
	case chat.StopCutOff, chat.StopContextFull:
		if n := len(reply.Blocks); n > 0 && reply.Blocks[n-1].Type == chat.BlockCall {
			entries = append(entries, chat.Failure(reply.Blocks[n-1], cutOffCall))
		} else {
			entries = append(entries, history.Notice(cutOffText))
		}
	case chat.StopEnd:
		if name := l.calledInText(reply); name != "" {
			return l.recordTextCall(ctx, reply, name)
		}
		// A second empty reply in a row is taken to mean that the model has finished.
		if isEmpty(reply) && !isEmpty(l.History.LastReply()) {
			entries = append(entries, history.Notice(emptyReply))
		}
	}
	return cmp.Or(l.History.Append(ctx, entries...), l.checkCutOffs(reply))
}

// checkCutOffs stops a model that repeats itself, as small ones do, and would go on for all its turns.
func (l *Loop) checkCutOffs(reply chat.Entry) error {
	if l.cutOffs++; reply.Stop != chat.StopCutOff || len(reply.Calls()) > 0 {
		l.cutOffs = 0
	}
	if l.cutOffs == stopAtCutOffs {
		return fmt.Errorf("%w: %d replies in a row reached the output limit without a call; "+
			"the model may be repeating itself, or its max_output may be too small", ErrStuck, stopAtCutOffs)
	}
	return nil
}

func isEmpty(e chat.Entry) bool {
	return e.Kind == chat.KindReply && strings.TrimSpace(e.Said()) == "" && len(e.Calls()) == 0
}

// request is the one place where the loop asks its model.
func (l *Loop) request(ctx context.Context, r chat.Request) (chat.Entry, error) {
	reply, err := l.Model.Ask(ctx, r)
	if err != nil {
		l.charge(ctx, reply)
	}
	return reply, err
}

// charge stores the usage of a reply that is thrown away, since the budget counts the transcript.
func (l *Loop) charge(ctx context.Context, reply chat.Entry) {
	if reply.Usage != (chat.Usage{}) {
		_ = l.History.Append(ctx, chat.Entry{Kind: chat.KindNote, Model: reply.Model, Usage: reply.Usage}) // the request's own error says more
	}
}
