package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/clients"
	"coppice/cmd/coppice/internal/display"
	"coppice/internal/proc"
	"coppice/orchestrator"
)

// exitCode ends Coppice as the user's own program ended.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func (a *app) sessionCommand() *cobra.Command {
	var land bool
	cmd := &cobra.Command{
		Use:   "session NAME -- COMMAND...",
		Short: "Start your own agent in a warm worktree, as a named session",
		Long: "claude and codex get the MCP server and the mail hook through their flags. When the command exits, this\n" +
			"offers to land its work. Without a terminal, or if you decline, the work goes on a branch.",
		Example: "  coppice session login -- claude\n  coppice session docs --land -- codex exec 'Fix the typos'",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("give a name, then --, then the command")
			}
			return nil
		},
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return a.runSession(ctx, client, args[0], args[1:], land)
		}),
	}
	cmd.Flags().BoolVar(&land, "land", false, "land without asking, if the command exits with 0")
	return a.configurable(cmd)
}

func (a *app) runSession(ctx context.Context, client *orchestrator.Client, name string, command []string, land bool) error {
	if _, err := proc.LookPath(command[0], os.Environ()); err != nil {
		return usageError(err)
	}
	session, err := client.Join(ctx, orchestrator.SessionOptions{Name: name, Program: filepath.Base(command[0])})
	if err != nil {
		return err
	}
	defer session.Close()
	tree, err := a.seat(ctx, client, session, land)
	if err != nil {
		return err
	}
	if filepath.Base(command[0]) == "claude" && slices.ContainsFunc(command, func(arg string) bool { return strings.HasPrefix(arg, "--settings") }) {
		a.warn("your --settings replaces the mail hook, so mail is announced only by Coppice's tools")
	}
	if clients.CannotAsk(command) {
		a.warn("codex exec cannot ask, so it calls Coppice's tools unasked; your deny rules hold")
	}

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	ctx = context.WithoutCancel(ctx) // a Ctrl-C that was meant for the program has ended ctx
	code, told, err := a.attend(ctx, session, signals, proc.Command{
		Args: clients.Connect(command, cmp.Or(a.options().Executable, "coppice"), tree.Dir, client.KeyVariables()...), Dir: tree.Dir,
		Env: append(proc.Without(session.Env(), "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"), "PWD="+tree.Dir),
	})
	if err != nil {
		return usageError(err)
	} else if session.Elsewhere() {
		return exitCode(code)
	}
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = a.settleWork(interruptible, client, session, land && code == 0 && !told, !told)
	if err != nil && !errors.Is(err, errReported) && interruptible.Err() == nil {
		a.warn(err.Error())
	}
	if err != nil && code == 0 {
		code = exitFailed
	}
	return exitCode(code)
}

// seat gives the session a worktree. Only the orchestrator's clone has any, so in another it stays in the checkout.
func (a *app) seat(ctx context.Context, client *orchestrator.Client, session *orchestrator.Session, land bool) (orchestrator.Worktree, error) {
	if session.Elsewhere() && !land && client.Root() != "" {
		a.warn(fmt.Sprintf("the orchestrator is in another clone, so the session %s works in this checkout; `coppice land BRANCH` lands what it commits", session.Name()))
		return orchestrator.Worktree{Dir: client.Root()}, nil
	}
	slow := time.AfterFunc(2*time.Second, func() { a.warn("waiting for a worktree; a new one runs `setup` first") })
	tree, err := session.Enter(ctx)
	slow.Stop()
	if err == nil {
		a.warn(fmt.Sprintf("the session %s works in %s, from the tip of %s", session.Name(), tree.Dir, tree.Target))
	}
	return tree, err
}

// attend runs the program to its end. It also reports whether this process was told to end.
func (a *app) attend(ctx context.Context, session *orchestrator.Session, signals <-chan os.Signal, command proc.Command) (code int, told bool, err error) {
	program, err := proc.Foreground(command)
	if err != nil {
		return 0, false, err
	}
	if err := session.Started(ctx, program.PID()); err != nil {
		a.warn(err.Error())
	}
	for {
		select {
		case <-program.Done():
			err := program.Wait()
			if exit, ok := errors.AsType[*proc.ExitError](err); ok {
				return exit.Code, told, nil
			}
			return 0, told, err
		case received := <-signals:
			// The terminal has sent its own to the program already.
			if typed := received == os.Interrupt || received == syscall.SIGQUIT; !typed || !inForeground() {
				told = true
				_ = syscall.Kill(program.PID(), received.(syscall.Signal)) // it may just have ended
			}
		}
	}
}

// settleWork lands or keeps what the program left. If ctx ends, the work is kept.
func (a *app) settleWork(ctx context.Context, client *orchestrator.Client, session *orchestrator.Session, land, mayAsk bool) error {
	steady := context.WithoutCancel(ctx)
	tree, err := session.Worktree(steady)
	if err != nil || len(tree.Paths) == 0 {
		if err == nil {
			a.warn("the session left no work")
		}
		return err
	}
	if tree.Landing != "" {
		a.warn(fmt.Sprintf("run %s is still landing the session's work; `coppice wait %[1]s` follows it, and what does not land goes on the branch %s", tree.Landing, tree.Branch))
		return nil
	}
	if !land && mayAsk && a.canAsk() {
		_ = discardInput(int(os.Stdin.Fd())) // at worst, what was typed for the program is read as the answer
		fmt.Fprintln(a.stderr, display.Text(fmt.Sprintf("The session changed %d file(s): %.500s", len(tree.Paths), strings.Join(tree.Paths, ", "))))
		land = a.confirm(ctx, "Land them on "+display.Text(tree.Target)+"?")
	}
	var refusal error
	if land {
		var run string
		if run, refusal = session.Land(steady); refusal == nil && run != "" {
			return a.see(ctx, client, run, launch{})
		}
	}
	branch, err := session.Keep(steady)
	if branch != "" {
		a.warn(fmt.Sprintf("the work is kept on the branch %s; `coppice land %[1]s` lands it", branch))
	}
	return errors.Join(refusal, err)
}
