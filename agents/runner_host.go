package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/models"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/runner"
	"coppice/agents/internal/tool"
)

var _ runner.Host = (*turn)(nil)

func (t *turn) store(e Entry) {
	e.Runner = t.Runner.Name
	if err := t.past.Append(t.life, e); err != nil {
		t.fail(err)
	}
}

// Began implements runner.Host, as do the other exported methods of turn.
func (t *turn) Began(conversation string) {
	t.store(Entry{Kind: chat.KindConversation, ID: conversation, Body: t.Workspace.Dir()})
}

func (t *turn) Said(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	text = chat.Clip(text, tool.MaxOutput)
	t.setReport(text)
	t.store(Entry{Kind: chat.KindReply, Blocks: []chat.Block{{Type: chat.BlockText, Text: text}}})
}

func (t *turn) setReport(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.said = text
}

func (t *turn) Called(call runner.Call) {
	block := blockOf(call)
	t.reportCall(block)
	t.store(Entry{Kind: chat.KindReply, Blocks: []chat.Block{block}})
}

func blockOf(call runner.Call) chat.Block {
	if !json.Valid(call.Input) {
		call.Input = json.RawMessage("{}")
	}
	return chat.Block{Type: chat.BlockCall, ID: call.ID, Name: call.Name, Input: call.Input}
}

func (t *turn) Returned(callID, text string, failed bool) {
	t.store(Entry{Kind: chat.KindResult, ID: callID, Body: chat.Clip(cmp.Or(text, "(no output)"), tool.MaxOutput), Failed: failed})
	t.mu.Lock()
	p := t.permits[callID]
	delete(t.permits, callID)
	allowed := p != nil && p.allowed
	t.mu.Unlock()
	if allowed {
		t.afterOwnCall(p, text, failed)
	} else if !t.traits.AsksAlways {
		t.reportWrite(permission.External, nil)
	}
	t.report("thinking")
}

func (t *turn) Used(model string, more Usage) {
	if more == (Usage{}) {
		return
	}
	if more.CostUSD == 0 {
		more = t.priced(model, more)
	}
	t.store(Entry{Kind: chat.KindReply, Model: model, Usage: more})
}

// priced takes a Claude model that is newer than the catalog for the last of its size, so that the budget holds until Cost corrects it.
func (t *turn) priced(model string, used Usage) Usage {
	var known models.Model
	if model != "" {
		known, _ = models.Settings(t.Kit.Models()).Resolve(model) // an unknown one has no price
	}
	size, _, _ := strings.Cut(strings.TrimPrefix(model, "claude-"), "-")
	if known.Priced(used).Unpriced && isSize(size) {
		known, _ = models.Settings{}.Resolve(size)
	}
	return known.Priced(used)
}

func (t *turn) Cost(totalUSD float64) {
	if more := totalUSD - t.past.Conversation().CostUSD; more > 1e-9 {
		t.Used("", Usage{CostUSD: more})
	}
}

func (t *turn) Note(text string) { t.note(t.life, text) }

func (t *turn) Mail(ctx context.Context) (text string) {
	t.listening.Lock()
	defer t.listening.Unlock()
	if err := t.loop.Listen(ctx); err != nil {
		t.fail(err)
		return ""
	}
	text, t.told = t.past.Story(t.told)
	return text
}

// permit is the verdict on a call of one of the program's own tools.
type permit struct {
	call    runner.Call
	once    sync.Once
	trial   *trial
	refusal error
	allowed bool
	began   time.Time
}

func (t *turn) Permit(ctx context.Context, call runner.Call) error {
	defer t.watchdog.Hold()()
	p := &permit{call: call}
	t.mu.Lock()
	// An id that comes again with another input is another call.
	if known := t.permits[call.ID]; known != nil && known.call.Name == call.Name && bytes.Equal(known.call.Input, call.Input) {
		p = known
	} else {
		p.trial = &trial{Use: t.ownUse(call)}
		t.permits[call.ID] = p
	}
	t.mu.Unlock()
	p.once.Do(func() {
		p.refusal = t.judgeOwn(ctx, p.trial)
		t.mu.Lock()
		defer t.mu.Unlock()
		p.allowed, p.began = p.refusal == nil, time.Now()
	})
	return p.refusal
}

// ownUse describes a call as Coppice's tool of that name would, though its input may have other fields.
func (t *turn) ownUse(call runner.Call) tool.Use {
	known, ok := slices.Concat(t.offered, t.builtinTools()).Find(call.Name)
	if !ok || !slices.Contains(ownTools, call.Name) {
		known = tool.Raw(tool.Spec{Name: call.Name}, permission.External, nil, nil)
	}
	use, _ := tool.Bind(known, blockOf(call))
	return use
}

func (t *turn) judgeOwn(ctx context.Context, tr *trial) error {
	tr.policy = t.policy(ctx)
	tr.policy.Confined = false // the program runs it, outside the sandbox
	asked := tr.Block.Input
	if err := t.judge(ctx, tr); err != nil {
		if abort, ok := errors.AsType[tool.Abort](err); ok && ctx.Err() == nil {
			t.fail(abort.Err)
		}
		return err
	}
	if tr.verdict.Decision == rule.Allow && (tr.answer != nil || !bytes.Equal(asked, tr.Block.Input)) {
		tr.recorded = false
		tr.settle(rule.Deny, "a hook", "it would change or answer the call, which cannot be done for a runner's own tool")
	}
	if !tr.recorded {
		t.store(Entry{Kind: chat.KindServed, Decision: tr.decision()})
	}
	if tr.halt != nil {
		t.fail(tr.halt)
	}
	if tr.verdict.Decision == rule.Allow {
		return nil
	}
	if t.Denied != nil {
		t.Denied(*tr.decision())
	}
	return refusal(tr.verdict, tr.by)
}

// afterOwnCall runs the hooks. What they and a subfolder's instructions add reaches the model as mail does.
func (t *turn) afterOwnCall(p *permit, text string, failed bool) {
	var failure error
	if failed {
		failure = errors.New(text)
	}
	if p.trial.Request.Effect != permission.ReadsFiles {
		t.reportWrite(permission.External, nil)
	}
	t.afterCall(t.life, p.trial, &tool.Output{Text: text}, failure, time.Since(p.began))
	if remarks := slices.Concat(p.trial.remarks, t.instructionsFor(p.trial)); len(remarks) > 0 {
		t.events.Post(Input{ID: "remarks-" + p.trial.Block.ID, Text: paragraphs(remarks...)})
	}
	if p.trial.halt != nil {
		t.fail(p.trial.halt)
	}
}
