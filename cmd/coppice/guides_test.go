package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/proc"
)

// TestGuides follows each page of docs/guides with the story of its name in
// testdata/guides, which sets the scene and checks the results.
func TestGuides(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/guides/*.md")
	check(t, err)
	guides := map[string]*guide{}
	params := scriptParams()
	for _, page := range pages {
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		story := filepath.Join("testdata/guides", name+".txtar")
		guides[name] = parseGuide(t, page)
		if steps, followed := guides[name].steps(), len(followLine.FindAllString(readText(t, story), -1)); steps != followed {
			t.Errorf("%s has %d blocks of commands, and %s follows %d", page, steps, story, followed)
		}
		params.Files = append(params.Files, story)
	}
	params.Cmds["follow"] = func(ts *testscript.TestScript, negated bool, args []string) {
		guides[ts.Name()].follow(ts, negated, args)
	}
	params.Cmds["relocate"] = func(ts *testscript.TestScript, negated bool, args []string) {
		guides[ts.Name()].relocate(ts, negated, args)
	}
	testscript.Run(t, params)
}

// TestTroubleshooting provokes each message that the page quotes, in its order.
func TestTroubleshooting(t *testing.T) {
	t.Parallel()
	const story = "testdata/troubleshooting.txtar"
	quoted := fencedBlock.FindAllStringSubmatch(readText(t, "../../docs/troubleshooting.md"), -1)
	if provoked := strings.Count(readText(t, story), "\nexplained"); provoked != len(quoted) {
		t.Fatalf("the page quotes %d messages, and %s provokes %d", len(quoted), story, provoked)
	}
	params := scriptParams()
	params.Files = []string{story}
	params.Cmds["explained"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if message := quoted[0][2]; !shownAs(message).MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			ts.Fatalf("the page's next message was not printed: %s", message)
		}
		quoted = quoted[1:]
	}
	testscript.Run(t, params)
}

var (
	followLine  = regexp.MustCompile(`(?m)^(! )?follow `)
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	fileComment = regexp.MustCompile(`^# (\S+)\n`)
)

// guide holds the blocks of a page that have yet to be followed.
type guide struct{ blocks []block }

// block is text to add to a file, or else commands and some lines that they print.
type block struct {
	file, text string
	printed    []string
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func parseGuide(t *testing.T, page string) *guide {
	t.Helper()
	var g guide
	for _, fenced := range fencedBlock.FindAllStringSubmatch(readText(t, page), -1) {
		switch language, text := fenced[1], fenced[2]; {
		case language == "sh":
			g.blocks = append(g.blocks, block{text: text})
		case language == "console":
			g.blocks = append(g.blocks, parseConsole(text))
		case fileComment.MatchString(text):
			g.blocks = append(g.blocks, block{file: fileComment.FindStringSubmatch(text)[1], text: text})
		default:
			t.Errorf("%s: this block is not sh or console, and does not start with a comment that names its file:\n%s", page, text)
		}
	}
	return &g
}

func parseConsole(text string) (b block) {
	for line := range strings.Lines(text) {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			b.text += command
		} else {
			b.printed = append(b.printed, line)
		}
	}
	return b
}

func (g *guide) steps() (n int) {
	for _, b := range g.blocks {
		if b.file == "" {
			n++
		}
	}
	return n
}

// follow WORDS [aside] writes the files up to the next block of commands, and runs that. The block
// must hold WORDS. With aside it runs as in another terminal, which prints to $WORK/aside.
func (g *guide) follow(ts *testscript.TestScript, negated bool, args []string) {
	for ; g.blocks[0].file != ""; g.blocks = g.blocks[1:] {
		g.blocks[0].appendToFile(ts)
	}
	next := g.blocks[0]
	g.blocks = g.blocks[1:]
	if !strings.Contains(next.text, args[0]) {
		ts.Fatalf("the guide's next commands are:\n%s", next.text)
	}
	if len(args) > 1 {
		next.runAside(ts)
		return
	}
	cmdSh(ts, negated, []string{"exec 2>&1\n" + next.text})
	for _, line := range next.printed {
		if !shownAs(line).MatchString(ts.ReadFile("stdout")) {
			ts.Fatalf("the guide shows a line that was not printed: %s", line)
		}
	}
}

// runAside leaves the commands running, and ends them and all that they started with the story.
func (b block) runAside(ts *testscript.TestScript) {
	cmdSh(ts, false, []string{`export -p >"$WORK/exports"`})
	script := ts.ReadFile(filepath.Join(ts.Getenv("WORK"), "exports")) + "exec >>\"$WORK/aside\" 2>&1; set -e\n" + b.text + "wait"
	group, command := proc.NewGroup(ts.Getenv("WORK")+"/aside"), proc.Command{Args: proc.Shell(script), Dir: ts.MkAbs("."), Env: []string{"PATH=" + ts.Getenv("PATH")}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = proc.Run(ctx, group, command) }) // the story checks what they do
	ts.Defer(func() {
		cancel()
		running.Wait()
		printed, _ := os.ReadFile(filepath.Join(ts.Getenv("WORK"), "aside"))
		ts.Value(testKey{}).(testing.TB).Logf("aside:\n%s", printed)
	})
}

func (b block) appendToFile(ts *testscript.TestScript) {
	path := ts.MkAbs(b.file)
	if inHome, ok := strings.CutPrefix(b.file, "~/"); ok {
		path = filepath.Join(ts.Getenv("HOME"), inHome)
	}
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	earlier, _ := os.ReadFile(path) // there may be none
	ts.Check(os.WriteFile(path, append(earlier, b.text...), 0o644))
}

// varying finds what differs between runs: an elision, the manual's run id, a hash, a date, a cost and spacing.
var varying = regexp.MustCompile(`…|k3v9ad|\b[0-9a-f]{7,}\b|\d{4}-\d\d-\d\d|\$\d+\.\d+|\s+`)

// shownAs matches the output for which the manual may show this text.
func shownAs(text string) *regexp.Regexp {
	text = strings.TrimSpace(text)
	fixed := varying.Split(text, -1)
	pattern := regexp.QuoteMeta(fixed[0])
	for i, part := range varying.FindAllString(text, -1) {
		switch {
		case part == "…":
			pattern += ".*"
		case strings.TrimSpace(part) == "":
			pattern += " +"
		default:
			pattern += `\S+`
		}
		pattern += regexp.QuoteMeta(fixed[i+1])
	}
	return regexp.MustCompile(pattern)
}
