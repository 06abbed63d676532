package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/playback"
	"coppice/internal/proc"
	"coppice/orchestrator"
)

// TestScripts runs users' stories against the real binary. Each starts in
// $WORK/repo, a repository whose first commit holds the script's repo/ files.
func TestScripts(t *testing.T) {
	t.Parallel()
	params := scriptParams()
	params.Dir = "testdata/script"
	testscript.Run(t, params)
}

func scriptParams() testscript.Params {
	return testscript.Params{
		Setup: setUpScript, Condition: needs,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": cmdExits, "sh": cmdSh, "await": cmdAwait, "tasks": cmdTasks, "field": cmdField, "model": cmdModel,
			"post": cmdPost, "release": cmdRelease, "connect": cmdConnect, "disconnect": cmdDisconnect, "tool": cmdTool,
			"serve": cmdServe, "worker": cmdWorker, "nobundles": cmdNoBundles, "losebundles": cmdLoseBundles, "cluster": cmdCluster,
		},
	}
}

func setUpScript(env *testscript.Env) error {
	env.Values[testKey{}] = env.T()
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
	env.Setenv("GORACE", raceOptions)
	stores, err := filepath.Abs("testdata/store")
	if err != nil {
		return err
	}
	env.Setenv("STORES", stores)
	env.Setenv("CLAUDE", os.Getenv("COPPICE_TEST_CLAUDE"))
	env.Setenv("CODEX", os.Getenv("COPPICE_TEST_CODEX"))
	env.Setenv("GEMINI", os.Getenv("COPPICE_TEST_GEMINI"))
	env.Setenv("OPENCODE", os.Getenv("COPPICE_TEST_OPENCODE"))
	env.Setenv("MCP_SERVER", os.Getenv("COPPICE_TEST_MCP_SERVER"))
	env.Setenv("GOPLS_DIR", filepath.Dir(os.Getenv("COPPICE_TEST_GOPLS")))
	output := proc.NewOutput(4 << 10)
	shell := func(script string) error {
		return proc.Run(context.Background(), proc.NewGroup(env.WorkDir),
			proc.Command{Args: proc.Shell(script), Dir: env.WorkDir, Env: env.Vars, Stdout: output, Stderr: output})
	}
	env.Cd = filepath.Join(env.WorkDir, "repo")
	env.Defer(func() {
		_ = shell(`for repo in */; do test -d "$repo/.git/coppice" -o -d "$repo/coppice" && coppice -C "$repo" daemon stop; done`)
		checkDaemonLog(env.T().(testing.TB), env.Cd)
	})
	if err := shell(`set -e; mkdir -p home repo; cd repo
		git config --global user.name Test; git config --global user.email test@example.com
		git init -q -b main; git add -A; git commit -q --allow-empty -m Start`); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// needs implements [needs:WHAT], which CI requires to hold.
func needs(condition string) (bool, error) {
	if condition == "slow" { // for a story that is too slow for every run
		return os.Getenv("COPPICE_TEST_SLOW") != "", nil
	}
	probe, known := map[string]string{
		"needs:acp-agents": `test -x "$COPPICE_TEST_OPENCODE" -a -x "$COPPICE_TEST_GEMINI"`,
		"needs:claude":     `test -x "$COPPICE_TEST_CLAUDE"`,
		"needs:codex":      `test -x "$COPPICE_TEST_CODEX"`,
		"needs:git-lfs":    "git lfs version",
		"needs:gopls":      `test -x "$COPPICE_TEST_GOPLS"`,
		"needs:mcp-server": `test -x "$COPPICE_TEST_MCP_SERVER"`,
		"needs:npm-pytest": "command -v npm && command -v pytest",
		"needs:namespaces": "unshare --map-root-user --mount true",
		"needs:openssl":    "openssl version",
		"needs:sandbox":    "bwrap --unshare-all --ro-bind / / true",
		"needs:systemd":    "systemd-analyze --version",
		"needs:terminal":   "script -qec true /dev/null",
	}[condition]
	if !known {
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	err := proc.Run(context.Background(), proc.NewGroup(condition), proc.Command{Args: proc.Shell(probe), Env: os.Environ()})
	if err != nil && os.Getenv("CI") != "" {
		return false, fmt.Errorf("%s: %w", probe, err)
	}
	return err == nil, nil
}

// exits CODE PROGRAM ARGS...
func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[interface {
		error
		ExitCode() int
	}](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// sh SCRIPT
func cmdSh(ts *testscript.TestScript, negated bool, args []string) {
	if err := ts.Exec("sh", "-ec", args[0]); (err != nil) != negated {
		ts.Fatalf("the script's result: %v", err)
	}
}

// await SCRIPT repeats a script until it succeeds.
func cmdAwait(ts *testscript.TestScript, _ bool, args []string) {
	cmdSh(ts, false, []string{awaiting(args[0])})
}

func latestRun(ts *testscript.TestScript) (run orchestrator.Run, text string) {
	ts.Check(ts.Exec("coppice", "status", "--json"))
	text = ts.ReadFile("stdout")
	ts.Check(json.Unmarshal([]byte(text), &run))
	return run, text
}

// tasks ID=STATUS[:REASON]... compares all the tasks of the latest run, and
// sets $RUN, and $BRANCH to the last task's that has one.
func cmdTasks(ts *testscript.TestScript, _ bool, want []string) {
	run, _ := latestRun(ts)
	ts.Setenv("RUN", run.ID)
	var got []string
	for _, task := range run.Tasks {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s=%s:%s", task.ID, task.Status, task.Reason), ":"))
		if task.Branch != "" {
			ts.Setenv("BRANCH", task.Branch)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		ts.Fatalf("the tasks are %q", got)
	}
}

// field NAME VALUE compares a top-level field of the latest run.
func cmdField(ts *testscript.TestScript, _ bool, args []string) {
	_, text := latestRun(ts)
	var fields map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(text), &fields))
	if got := strings.Trim(string(fields[args[0]]), `"`); got != args[1] {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

// model FILE plays back a script, in which $WORK is expanded. Each request's
// last message is added to $WORK/heard.
func cmdModel(ts *testscript.TestScript, _ bool, args []string) {
	work := ts.Getenv("WORK")
	script, err := playback.ParseScript([]byte(strings.ReplaceAll(ts.ReadFile(args[0]), "$WORK", work)))
	ts.Check(err)
	heard, err := os.OpenFile(filepath.Join(work, "heard"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	ts.Check(err)
	server, err := playback.Start(func(request playback.Request) playback.Reply {
		_, _ = io.WriteString(heard, fmt.Sprintf("== %s %s\n%s\n", request.Model, request.Tools, request.LastText))
		reply := script.Reply(request)
		// A reply that thinks "await NAME" is held until the file $WORK/NAME exists.
		if name, held := strings.CutPrefix(reply.Thinking, "await "); held {
			awaitFile(filepath.Join(work, name))
		}
		return reply
	})
	ts.Check(err)
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
	ts.Defer(func() {
		ts.Check(heard.Close())
		go server.Close() // a held reply may outlast the script
		if refusals := server.Refusals(); len(refusals) > 0 {
			ts.Fatalf("the model refused: %q", refusals)
		}
	})
}

func awaitFile(path string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); <-time.After(10 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
}
