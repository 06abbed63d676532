// Package template drives any program that takes a prompt and prints its answer.
package template

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/runner"
	"coppice/internal/lazy"
	"coppice/internal/proc"
)

const (
	// maxArgument is below Linux's limit on one argument.
	maxArgument = 120 << 10
	maxAnswer   = 100_000
	maxShown    = 1 << 20
	// gather lets output collect in the pipe, so that a program that prints each word costs few writes.
	gather = 100 * time.Millisecond
)

// Runner fills in the placeholders of its arguments. No shell sees them.
type Runner struct{ args []string }

// New returns the runner of a command.
func New(args []string) Runner { return Runner{args} }

func (r Runner) uses(placeholder string) bool {
	return slices.ContainsFunc(r.args, func(arg string) bool { return strings.Contains(arg, placeholder) })
}

// Traits implements runner.Runner.
func (r Runner) Traits() runner.Traits {
	return runner.Traits{Resumes: r.uses("{{conversation}}"), Tools: r.uses("{{mcp}}"), Files: []string{".aider*"}}
}

// Run implements runner.Runner.
func (r Runner) Run(ctx context.Context, t runner.Turn) error {
	prompt := t.Prompt
	if t.Conversation == "" {
		prompt = t.Instructions + "\n\n" + prompt
		t.Conversation = newUUID()
	}
	var err error
	if t.Command, err = r.fill(t, prompt); err != nil {
		return err
	}
	child, err := t.Start(ctx, nil)
	if err != nil {
		return err
	}
	t.Host.Began(t.Conversation)
	go func() {
		if !r.uses("{{prompt}}") && !r.uses("{{prompt_file}}") {
			_, _ = io.WriteString(child.Stdin, prompt) // it need not read it
		}
		_ = child.Stdin.Close()
	}()
	said := proc.NewOutput(maxAnswer)
	_, readErr := io.Copy(io.MultiWriter(said, &shown{host: t.Host}), child.Stdout)
	err = child.Wait()
	t.Report(said.String())
	if failure, ok := errors.AsType[*runner.Error](err); ok && failure.Fault == runner.Failed {
		return classify(failure, cmp.Or(child.Stderr(), strings.TrimSpace(said.String())))
	}
	return cmp.Or(err, readErr)
}

func (r Runner) fill(t runner.Turn, prompt string) (args []string, _ error) {
	if r.uses("{{prompt}}") && len(prompt) > maxArgument {
		return nil, &runner.Error{Message: "the prompt is too long for an argument; use {{prompt_file}} in its command"}
	}
	promptFile, mcpFile := filepath.Join(t.Private, "prompt.md"), filepath.Join(t.Private, "mcp.json")
	if err := errors.Join(os.WriteFile(promptFile, []byte(prompt), 0o600), os.WriteFile(mcpFile, t.Tools.JSON(), 0o600)); err != nil {
		return nil, err
	}
	if prompt = strings.ReplaceAll(prompt, "\x00", ""); strings.IndexAny(prompt, "-@/!") == 0 {
		prompt = "Next:\n" + prompt // or it could pass for an option, a file or a command
	}
	values := strings.NewReplacer("{{prompt}}", prompt, "{{prompt_file}}", promptFile, "{{mcp}}", mcpFile, "{{model}}", t.Model, "{{conversation}}", t.Conversation)
	for i, arg := range r.args {
		switch {
		case t.Model != "" || !strings.Contains(arg, "{{model}}"):
			args = append(args, values.Replace(arg))
		case arg == "{{model}}" && i > 0 && strings.HasPrefix(r.args[i-1], "-"):
			args = args[:len(args)-1]
		}
	}
	return args, nil
}

// shown passes output to the logs as it comes, up to a limit.
type shown struct {
	host  runner.Host
	bytes int
}

func (s *shown) Write(p []byte) (int, error) {
	if s.bytes < maxShown {
		s.host.Said(string(p))
		if s.bytes += len(p); s.bytes >= maxShown {
			s.host.Note("The rest of its output is left out.")
		}
		time.Sleep(gather)
	}
	return len(p), nil
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

var (
	limited   = lazy.Regexp(`(?i)usage limit|rate.?limit(ed|_?error| reached| exceeded)|quota exceeded|insufficient_quota|too many requests`)
	loggedOut = lazy.Regexp(`(?i)not logged in|login (has )?expired|log ?in again|(invalid|no|missing) (x-)?api.key|unauthorized|authentication.?(error|failed)`)
)

// classify goes by the last lines of a program that failed, since it has no other way to say why.
func classify(failure *runner.Error, output string) error {
	lines := strings.Split(output, "\n")
	switch end := strings.Join(lines[max(0, len(lines)-3):], "\n"); {
	case limited().MatchString(end):
		return &runner.Error{Fault: runner.Limited, Message: end}
	case loggedOut().MatchString(end):
		return &runner.Error{Fault: runner.LoggedOut, Message: end + "; log in to it"}
	}
	return failure
}
