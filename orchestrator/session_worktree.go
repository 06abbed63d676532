package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/worktree"
)

// Worktree says how a session's worktree stands.
type Worktree struct {
	Dir    string
	Target string
	// Paths are those of the work that it holds.
	Paths []string
	// Landing is the run that is landing that work, if one is. Branch then holds it too.
	Landing, Branch string
}

func worktreeOf(view protocol.SessionWorktree) Worktree {
	return Worktree{Dir: view.Dir, Target: view.Target.Branch, Paths: view.Paths, Landing: view.Run, Branch: view.Branch}
}

func (s *Session) holder() protocol.Holder {
	return protocol.Holder{Address: s.joined.Address, PID: s.joined.PID, Program: s.program}
}

// Enter gives the session a worktree at the target's tip. It is the session's until
// that ends, also across a crash of the daemon.
func (s *Session) Enter(ctx context.Context) (Worktree, error) {
	view, err := s.enter(ctx, "")
	return worktreeOf(view), err
}

func (s *Session) enter(ctx context.Context, name string) (view protocol.SessionWorktree, err error) {
	d, err := s.client.sessionDraft(ctx, "")
	if err != nil {
		return view, err
	}
	d.confine(ctx)
	view, err = call(ctx, s.client, protocol.EnterWorktree, protocol.EnterRequest{
		Holder: s.holder(), ID: d.run.ID, Name: cmp.Or(name, s.joined.Name), Env: d.options.Env, Confine: d.confinement,
		Target: worktree.Target{Branch: d.run.Target, Remote: d.remote()}, Setup: worktree.Setup{Command: d.config.Setup, Inputs: d.config.SetupInputs},
	})
	if err != nil {
		return view, err
	}
	return view, s.moveTo(ctx, view.Dir)
}

// Started names the program that works in the worktree, which is then kept for as long as either lives.
func (s *Session) Started(ctx context.Context, pid int) error {
	s.program = pid
	_, err := s.Worktree(ctx)
	return err
}

// Worktree returns the session's worktree, less any work that has landed.
func (s *Session) Worktree(ctx context.Context) (Worktree, error) {
	view, err := call(ctx, s.client, protocol.CheckWorktree, s.holder())
	return worktreeOf(view), err
}

// Keep moves the worktree's work to a branch, which it returns. Without work that is "".
func (s *Session) Keep(ctx context.Context) (branch string, err error) {
	view, err := s.exit(ctx, agents.Call{ID: rand.Text()}, toolbox.ExitInput{Action: protocol.Keep})
	return view.Branch, err
}

// Land returns the run that lands the worktree's work, as a model's. Without work that is "".
func (s *Session) Land(ctx context.Context) (run string, err error) {
	view, err := s.exit(ctx, agents.Call{ID: rand.Text()}, toolbox.ExitInput{Action: protocol.Land})
	return view.Run, err
}

func (s *Session) exit(ctx context.Context, c agents.Call, in toolbox.ExitInput) (view protocol.SessionWorktree, err error) {
	s.exiting.Lock()
	defer s.exiting.Unlock()
	request := protocol.ExitRequest{Holder: s.holder(), Call: c.ID, Action: in.Action, Discard: in.DiscardChanges, Message: strings.TrimSpace(in.Message)}
	if request.Run, _, err = s.client.runOfCall(ctx, c.ID, s.joined.Address); err != nil {
		return view, err
	}
	if view, err = call(ctx, s.client, protocol.ExitWorktree, request); err != nil || view.Spec == nil {
		return view, err
	}
	view.Spec.Subject = record.Subject(view.Spec.Message)
	view.Run, err = s.client.launchOn(ctx, view.Target.Branch, s.runOf(c, *view.Spec, false))
	return view, err
}

type enterInput struct {
	Name string `json:"name,omitempty" jsonschema:"Names the work, and its branch if it is kept. Default: your own name."`
}

func (s *Session) worktreeTools(life context.Context) []agents.Tool {
	return []agents.Tool{
		agents.NewTool(agents.ToolSpec{Name: "EnterWorktree", Changes: true, Description: "Gives you a git worktree of your own at the target's tip, with dependencies " +
			"installed, and returns its folder. It cannot change your working directory: go there yourself, or use absolute paths. " +
			"If you have one already, it returns that one with its work."},
			func(ctx context.Context, _ agents.Call, in enterInput) (string, error) {
				return s.enterTool(ctx, life, in)
			}),
		agents.NewTool(agents.ToolSpec{Name: "ExitWorktree", Changes: true, Argument: "action", Description: "Ends a piece of work in the worktree that " +
			"Coppice gave you or started you in. " + toolbox.ExitActions},
			func(ctx context.Context, call agents.Call, in toolbox.ExitInput) (string, error) {
				return s.exitTool(ctx, life, call, in)
			}),
	}
}

var errUnfinished = errors.New("this takes longer than one call may, and goes on; make the same call again to wait for it")

// detached runs step for as long as the server lives, but waits for it only while ctx lasts.
func detached(ctx context.Context, step func() (protocol.SessionWorktree, error)) (protocol.SessionWorktree, error) {
	var view protocol.SessionWorktree
	done := make(chan error, 1)
	go func() {
		var err error
		view, err = step()
		done <- err
	}()
	select {
	case err := <-done:
		return view, err
	case <-ctx.Done():
		return protocol.SessionWorktree{}, errUnfinished
	}
}

func (s *Session) enterTool(ctx, life context.Context, in enterInput) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	if in.Name != "" {
		in.Name = record.Slug(in.Name)
	}
	view, err := detached(ctx, func() (protocol.SessionWorktree, error) { return s.enter(life, in.Name) })
	text := fmt.Sprintf("Your worktree is %s\nIt is based on %s at %.10s. Edit and run commands there until ExitWorktree.", view.Dir, view.Target.Branch, view.Base)
	if len(view.Paths) > 0 {
		text += " It holds your work on:\n" + toolbox.ListPaths(view.Paths)
	}
	return text, err
}

func (s *Session) exitTool(ctx, life context.Context, call agents.Call, in toolbox.ExitInput) (string, error) {
	if err := in.Check(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	view, err := detached(ctx, func() (protocol.SessionWorktree, error) { return s.exit(life, call, in) })
	switch {
	case err != nil:
		return "", err
	case in.Action == protocol.Land && view.Run != "":
		return s.awaitLanding(ctx, life, view)
	case view.Branch != "":
		return s.leave(life, view, "Your work is on the branch "+view.Branch+".")
	case in.Action == protocol.Remove && len(view.Paths) > 0:
		return s.leave(life, view, "Your work was discarded.")
	}
	return s.leave(life, view, "The worktree held no work.")
}

func (s *Session) awaitLanding(ctx, life context.Context, view protocol.SessionWorktree) (string, error) {
	task, err := s.await(ctx, life, view.Run)
	switch state := task.State; {
	case err != nil:
		return "", err
	case !state.Status.Final():
		return fmt.Sprintf("Run %s is landing your work (%s). The outcome will come as mail; land again to wait for it, and to clear the worktree.", view.Run, activityOf(task)), nil
	case state.Reason == record.ReasonConflict:
		return "", fmt.Errorf("your work has not landed, and is still in the worktree:\n%s\nCommit it there, run `git merge %s`, resolve the conflicts and land again",
			agents.Quote(state.Detail), mergeName(view.Target))
	case !state.Status.Good():
		return "", fmt.Errorf("your work has not landed, and is still in the worktree:\n%s\nMend that and land again", agents.Quote(cmp.Or(state.Detail, string(state.Status))))
	}
	outcome := fmt.Sprintf("Run %s: %s", view.Run, task.State.Fate())
	after, err := s.Worktree(life)
	if len(after.Paths) > 0 {
		return outcome + " What was written meanwhile has not landed, and is still in the worktree:\n" + toolbox.ListPaths(after.Paths), nil
	} else if err != nil {
		return "", fmt.Errorf("%s But the worktree could not be cleared: %w", outcome, err)
	}
	return s.leave(life, view, outcome)
}

func mergeName(t worktree.Target) string { return strings.TrimPrefix(t.Remote+"/"+t.Branch, "/") }

func (s *Session) leave(ctx context.Context, view protocol.SessionWorktree, outcome string) (string, error) {
	if view.Dir == s.home {
		return outcome + " You stay in this worktree, which is now at the tip of " + view.Target.Branch + ".", nil
	}
	return outcome + " Go back to " + s.home + ".", s.moveTo(ctx, s.home)
}
