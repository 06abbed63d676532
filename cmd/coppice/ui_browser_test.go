package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"coppice/internal/gittest"
	"coppice/internal/playback"
	"coppice/internal/proc"
)

var uiShots = flag.String("ui.shots", "", "save pictures of the dashboard's views in this `folder`")

const uiPatience = 2 * time.Minute

// uiRepo is a repository with a played-back model, and `coppice ui` running on it.
type uiRepo struct {
	*gittest.Repo
	t    *testing.T
	link string
}

func newUIRepo(t *testing.T, env ...string) *uiRepo {
	t.Helper()
	script, err := playback.ParseScript([]byte(gittest.Folder(t, "testdata/ui").Read("model.yaml")))
	if err != nil {
		t.Fatal(err)
	}
	r := &uiRepo{t: t, Repo: newRepo(t, map[string]string{"shared.txt": "start\n"}, script.Reply)}
	// The stand-in for a browser notes its arguments.
	r.Env = slices.Concat(r.Env, env, []string{"BROWSER=" + filepath.Join(r.Dir, ".git", "browser")})
	r.Sh(`printf '#!/bin/sh\necho "$@" >.git/opened.new; mv .git/opened.new .git/opened\n' >"$BROWSER"; chmod +x "$BROWSER"`)
	printed, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ui, err := proc.NewGroup(r.Dir).Start(ctx, proc.Command{Args: []string{"coppice", "ui"}, Dir: r.Dir, Env: r.Env, Stdout: stdout, Stderr: t.Output()})
	_ = stdout.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		<-ui.Done()
		_ = printed.Close()
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	r.link = strings.TrimSpace(line)
	return r
}

// await repeats a script until it succeeds.
func (r *uiRepo) await(script string) {
	r.t.Helper()
	r.Sh(awaiting(script))
}

// tab is a page in headless Chromium. An exception in it fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
	// home is the browser's, and gets its downloads.
	home string
}

func newTab(t *testing.T) tab {
	t.Helper()
	path, err := proc.LookPath("chromium", os.Environ())
	gittest.Needs(t, err)
	home := t.TempDir()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 800), chromedp.StartTimeout(uiPatience),
		chromedp.Env("HOME="+home), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	return tab{t, ctx, home}.another()
}

// another opens a tab in the same browser.
func (b tab) another() tab {
	t := b.t
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && strings.Contains(fmt.Sprint(message), "Uncaught") {
				t.Error(message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-done
	})
	return tab{t, ctx, b.home}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, uiPatience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v\n%s", err, b.eval("document.body.innerText"))
	}
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return result
}

func (b tab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(uiPatience); b.eval("Boolean("+condition+")") != "true"; <-time.After(50 * time.Millisecond) {
		if time.Now().After(deadline) || b.t.Failed() {
			b.t.Fatalf("never true: %s\n%s", condition, b.eval("document.body.innerText"))
		}
	}
}

// see waits for an element that has all the texts.
func (b tab) see(selector string, texts ...string) {
	b.t.Helper()
	condition := "true"
	for _, text := range texts {
		condition += fmt.Sprintf(" && e.textContent.includes(%+q)", text)
	}
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => %s)", selector, condition))
}

func (b tab) count(selector string, want int) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, want))
}

func (b tab) gone(selector string) {
	b.t.Helper()
	b.count(selector, 0)
}

// press works a control by the keyboard, which cannot miss one that is moving.
func (b tab) press(selector string) {
	b.t.Helper()
	b.write(selector+":not(:disabled)", "\r")
}

func (b tab) write(selector, keys string) {
	b.t.Helper()
	b.await(fmt.Sprintf("((e) => e && (e.focus(), e === document.activeElement))(document.querySelector(%q))", selector))
	b.do(chromedp.KeyEvent(keys))
}

// told waits for the word that ends an action, which the page shows only briefly.
func (b tab) told(text string, action func()) {
	b.t.Helper()
	b.eval(`(window.told = '', new MutationObserver(() => window.told += document.querySelector('.toasts').textContent)
		.observe(document.querySelector('.toasts'), {subtree: true, childList: true, characterData: true}))`)
	action()
	b.await(fmt.Sprintf("window.told.includes(%q)", text))
}

func (b tab) visit(place string) { b.eval(fmt.Sprintf("location.hash = %q", place)) }

// picture checks that the view fits a wide window and a narrow one, and with -ui.shots saves it in both themes.
func (b tab) picture(name string) {
	b.t.Helper()
	for _, width := range []int64{400, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.await("document.documentElement.scrollWidth <= innerWidth")
		if *uiShots == "" {
			continue
		}
		for _, theme := range []string{"dark", "light"} {
			b.eval(fmt.Sprintf("(localStorage.setItem('theme', %q), dispatchEvent(new Event('resize')))", theme))
			b.see("[data-theme=" + theme + "]")
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err != nil {
				b.t.Fatal(err)
			}
			gittest.Folder(b.t, *uiShots).Write(fmt.Sprintf("%s-%d-%s.png", name, width, theme), string(picture))
		}
	}
}
