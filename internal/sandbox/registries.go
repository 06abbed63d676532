package sandbox

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/internal/proc"
)

// report is what the user's package tools say of their registries.
type report struct {
	urls []string
	// env and files carry the tools' settings into the sandbox. A file is named by the variable that is its key.
	env   []string
	files map[string]string
	// readable and hidden add to the policy.
	readable, hidden []string
}

// asker runs a program outside the sandbox and returns what it printed, or "" if it failed.
type asker func(args ...string) string

// packageTool knows how to ask one package manager.
type packageTool struct {
	name string
	// Without a variable that starts with prefix or one of the files, relative to
	// the home folder, the tool has only the machine's settings, which it can read
	// in the sandbox too. It is then asked only when the proxy needs to know, since
	// some take a second to answer.
	prefix string
	files  []string
	// quick tools are always asked at the start.
	quick bool
	ask   func(asker) report
}

// settings returns a text that changes when the tool's settings do, and is "" if the user has none.
func (t packageTool) settings(env []string) string {
	var text strings.Builder
	for _, variable := range env {
		if strings.HasPrefix(strings.ToUpper(variable), t.prefix) {
			text.WriteString(variable + "\n")
		}
	}
	for _, file := range t.files {
		if below, ok := strings.CutPrefix(file, ".config/"); ok {
			file = filepath.Join(xdgDir(env, "XDG_CONFIG_HOME", ".config"), below)
		} else {
			file = filepath.Join(proc.Getenv(env, "HOME"), file)
		}
		content, _ := os.ReadFile(file) // most do not exist
		text.Write(content)
	}
	return text.String()
}

// answerLasts bounds the life of an answer, which settings that we do not watch can change.
const answerLasts = time.Hour

type answer struct {
	mu      sync.Mutex
	report  report
	expires time.Time
}

// answers holds an *answer for each tool and its settings.
var answers sync.Map

func (t packageTool) report(ctx context.Context, l proc.Launcher, env []string) (report, error) {
	key := [...]string{t.name, proc.Getenv(env, "HOME"), proc.Getenv(env, "PATH"), t.settings(env)}
	stored, _ := answers.LoadOrStore(key, &answer{})
	a := stored.(*answer)
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().Before(a.expires) {
		return a.report, nil
	}
	// In the root folder, no repository's files have a say.
	r := t.ask(func(args ...string) string {
		var out bytes.Buffer
		offline := []string{"PWD=/", "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "npm_config_update_notifier=false"}
		if proc.Run(ctx, l, proc.Command{Args: args, Dir: "/", Env: slices.Concat(env, offline), Stdout: &out, Timeout: patience}) != nil {
			return ""
		}
		return strings.TrimSpace(out.String())
	})
	if ctx.Err() != nil {
		return report{}, context.Cause(ctx)
	}
	a.report, a.expires = r, time.Now().Add(answerLasts)
	return r, nil
}

// askTools joins the reports of the package tools: of all, or of those that a sandbox needs to start.
func askTools(ctx context.Context, l proc.Launcher, env []string, toStart bool) (all report, err error) {
	reports := make([]report, len(packageTools))
	var group errgroup.Group
	for i, tool := range packageTools {
		if !toStart || tool.quick || tool.settings(env) != "" {
			group.Go(func() (err error) {
				reports[i], err = tool.report(ctx, l, env)
				return err
			})
		}
	}
	err = group.Wait()
	all.files = map[string]string{}
	for _, r := range reports {
		all.urls, all.env = append(all.urls, r.urls...), append(all.env, r.env...)
		all.readable, all.hidden = append(all.readable, r.readable...), append(all.hidden, r.hidden...)
		maps.Copy(all.files, r.files)
	}
	return all, err
}
