package loop

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/internal/lazy"
)

//go:embed reflect.md
var reflectPrompt string

const maxReflectionBytes = 16 << 10

// reflect gives the model a turn without tools for each input that asks for one, unless it has had it.
func (l *Loop) reflect(ctx context.Context) error {
	for _, in := range l.Inputs {
		id := "reflection-" + in.ID
		if !in.Reflect || l.Learn == nil || l.History.HasInput(id) || l.History.Finished() {
			continue
		}
		reply, err := l.askToReflect(ctx)
		if err != nil {
			return err
		}
		// As an input it keeps its own id, and whatever calls came with it never run.
		entry := chat.Entry{Kind: chat.KindInput, ID: id, Model: reply.Model, Usage: reply.Usage, Body: "Find the cause before you edit."}
		if said := strings.TrimSpace(reply.Said()); said != "" && reply.Stop != chat.StopRefusal {
			entry.Body = "You reflected on the failure as follows. Check that against the code, and then mend the cause.\n\n" + chat.Quote(chat.Clip(said, maxReflectionBytes))
			if lesson := lessonIn(said); lesson != "" {
				if err := l.Learn(ctx, lesson); err != nil {
					return err
				}
			}
		}
		if err := l.History.Append(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) askToReflect(ctx context.Context) (chat.Entry, error) {
	ask := func() (chat.Entry, error) {
		request := l.History.Request(l.Model.ID())
		request.NoCalls, request.OneOff = true, true
		if last := &request.Messages[len(request.Messages)-1]; !last.FromModel {
			last.Blocks = append(last.Blocks, chat.Block{Type: chat.BlockText, Text: reflectPrompt})
		}
		return l.request(ctx, request)
	}
	reply, err := ask()
	if !chat.IsTooLong(err) {
		return reply, err
	}
	l.mayCompact(ctx) // it is only told: there is no other way to go on
	if err := l.compact(ctx); err != nil {
		return chat.Entry{}, fmt.Errorf("compact conversation: %w", err)
	}
	reply, err = ask()
	return reply, cannotShrink(err)
}

// lessonLine allows for the numbers, headings and emphasis that models add.
var lessonLine = lazy.Regexp(`(?im)^[\s\d.)#*_>-]*lesson[*_]*:[*_\s]*(.+)$`)

func lessonIn(reflection string) string {
	found := lessonLine().FindAllStringSubmatch(reflection, -1)
	if found == nil {
		return ""
	}
	return fmt.Sprintf("%.500s", strings.TrimSpace(found[len(found)-1][1]))
}
