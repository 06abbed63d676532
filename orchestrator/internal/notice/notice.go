// Package notice tells a person something while they are away from the terminal.
package notice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"coppice/internal/proc"
)

const (
	timeout = 15 * time.Second
	maxText = 1000
)

// Notice is one thing to tell.
type Notice struct {
	// Event is such as job_failed, for programs to choose by.
	Event string `json:"event"`
	Title string `json:"title"`
	Text  string `json:"text"`
	Job   string `json:"job,omitempty"`
	Run   string `json:"run,omitempty"`
}

// Channels says where notices go. The zero value sends none.
type Channels struct {
	Desktop bool
	// Webhook is a URL, in which ${NAME} stands for a variable.
	Webhook string
	// Format is slack or ntfy.
	Format string
	// Command gets the notice as JSON on its standard input, and in variables.
	Command string
}

// Any reports whether a notice would go anywhere.
func (c Channels) Any() bool { return c.Desktop || c.Webhook != "" || c.Command != "" }

// Sender sends notices.
type Sender struct {
	Channels
	Launcher proc.Launcher
	Dir      string
	Env      []string
}

// Send tries every channel, whichever fail, and names those that took the notice.
func (s Sender) Send(ctx context.Context, n Notice) (reached []string, err error) {
	n.Title, n.Text = plain(n.Title), plain(n.Text)
	try := func(channel string, send func(context.Context, Notice) error) {
		if failure := send(ctx, n); failure != nil {
			err = errors.Join(err, fmt.Errorf("notify by %s: %w", channel, failure))
		} else {
			reached = append(reached, channel)
		}
	}
	if s.Desktop {
		try("desktop", s.show)
	}
	if s.Command != "" {
		try("command", s.pipe)
	}
	if s.Webhook != "" {
		try("webhook", s.post)
	}
	return reached, err
}

// plain makes what a model or a test printed fit to show, and to be an argument.
func plain(text string) string {
	text = strings.ReplaceAll(ansi.Strip(strings.ToValidUTF8(text, "?")), "\x00", "")
	return ansi.Truncate(strings.TrimSpace(text), maxText, "…")
}

func (s Sender) show(ctx context.Context, n Notice) error {
	args := []string{"notify-send", "--app-name=Coppice", "--", n.Title, escapeMarkup(n.Text)}
	if runtime.GOOS == "darwin" {
		args = []string{
			"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run",
			"--", n.Title, n.Text,
		}
	}
	return s.run(ctx, proc.Command{Args: args})
}

func (s Sender) pipe(ctx context.Context, n Notice) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return s.run(ctx, proc.Command{
		Args: proc.Shell(s.Command), Stdin: bytes.NewReader(append(data, '\n')),
		Env: []string{"COPPICE_EVENT=" + n.Event, "COPPICE_TITLE=" + n.Title, "COPPICE_TEXT=" + n.Text, "COPPICE_JOB=" + n.Job, "COPPICE_RUN=" + n.Run},
	})
}

func (s Sender) run(ctx context.Context, c proc.Command) error {
	output := proc.NewOutput(500)
	c.Dir, c.Env, c.Stderr, c.Timeout = s.Dir, append(proc.Without(s.Env), c.Env...), output, timeout
	err := proc.Run(ctx, s.Launcher, c)
	if said := strings.TrimSpace(output.String()); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

// escapeMarkup keeps text from becoming a link or a mention, on a desktop or in Slack.
var escapeMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
