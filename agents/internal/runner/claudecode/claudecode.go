// Package claudecode drives Claude Code through its JSON stream.
package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"

	"coppice/agents/internal/runner"
)

// ownTools are the only ones of Claude Code's that are on. Each call of them passes Host.Permit.
const ownTools = "Read,Edit,Write,NotebookEdit,WebFetch,WebSearch"

const served = "mcp__" + runner.ServerName + "__"

// borrowed tools are Coppice's, so that commands run in the sandbox and searches leave out what may not be read.
var borrowed = []string{"Bash", "Monitor", "Glob", "Grep"}

var environment = []string{
	"CLAUDECODE=", // set if the run was started from a session of Claude Code's
	// The instructions hold these files already, less what rules hide.
	"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
	// A call that waits for a child or a person is silent for hours.
	"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS=0", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0", "MCP_TOOL_TIMEOUT=2000000000",
}

// Runner is the adapter.
type Runner struct{}

// Traits implements runner.Runner.
func (Runner) Traits() runner.Traits {
	return runner.Traits{
		Resumes: true, Tools: true, AsksAlways: true, Borrows: borrowed,
		Files: []string{"**/.claude/settings.local.json", "**/.claude/scheduled_tasks.*", "**/.claude/worktrees/"},
	}
}

// Run implements runner.Runner.
func (Runner) Run(ctx context.Context, t runner.Turn) error {
	child, err := t.Start(ctx, arguments(t), environment...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &session{Turn: t, input: json.NewEncoder(child.Stdin)}
	s.answering.Go(s.initialize)
	outcome := s.follow(ctx, child.Lines())
	ending := child.End()
	cancel()
	s.answering.Wait()
	if errors.Is(outcome, errNoResult) {
		return s.lost(cmp.Or(ending, outcome), child.Stderr())
	}
	return outcome
}

// arguments leave out the settings in the worktree, whose hooks and servers would run with no trust. Coppice applies
// those of the checkout and the user's hooks itself. The mode is the one that asks most, even under bypassPermissions.
func arguments(t runner.Turn) []string {
	args := []string{
		"--print", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--permission-mode", "default", "--permission-prompt-tool", "stdio", "--tools", ownTools, "--disable-slash-commands",
		"--setting-sources", "user", "--settings", `{"disableAllHooks":true}`, "--strict-mcp-config", "--mcp-config", string(t.Tools.JSON()),
	}
	if t.Model != "" {
		args = append(args, "--model="+t.Model)
	}
	if t.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(t.MaxTurns))
	}
	if t.Conversation != "" {
		args = append(args, "--resume="+t.Conversation)
	}
	return args
}

// session is one process of Claude Code.
type session struct {
	runner.Turn
	answering sync.WaitGroup

	writing sync.Mutex
	input   *json.Encoder

	// These belong to follow.
	meter meter
	// fault is the last trouble with the API, which the result repeats only as text.
	fault runner.Error
	asked map[string]context.CancelFunc
}

// lost explains a process that gave no result.
func (s *session) lost(err error, output string) error {
	if s.Conversation != "" && strings.Contains(output, "No conversation found") {
		return &runner.Error{Fault: runner.Forgotten, Message: output}
	}
	return err
}
