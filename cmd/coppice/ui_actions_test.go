package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"coppice/orchestrator"
)

// TestDashboardActions works the controls that TestDashboard does not. Each step goes on from the one before.
func TestDashboardActions(t *testing.T) {
	t.Parallel()
	b, r := newTab(t), newUIRepo(t)
	getIn(b, r)
	useSidebar(b)
	run := strings.TrimSpace(r.Sh(`coppice run --agent general-purpose --permission-mode default --detach 'Ask for much'`))
	settleInbox(b, r)
	openArtifacts(b, r, run)
	readAndStop(b, r, run)
	steerJob(b, r)
	chooseRun(b, run)
	messageSession(b, r)

	r.Sh("coppice daemon stop")
	b.press(".banner button")
	b.gone(".banner")
	r.Sh(`coppice daemon status --json | grep '"running": true'`)
}

func getIn(b tab, r *uiRepo) {
	origin, _, _ := strings.Cut(r.link, "#")
	b.do(chromedp.Navigate(origin))
	b.see("main", "This tab has not been let in")
	b.picture("locked")
	b.eval("location.href = '" + r.link + "'")
	b.see("main", "Nothing needs you")
	second := b.another()
	second.do(chromedp.Navigate(origin))
	second.see("main", "Nothing needs you")
	check(b.t, chromedp.Cancel(second.ctx))
}

func useSidebar(b tab) {
	b.eval("localStorage.clear()")
	for _, theme := range []string{"light", "dark", "auto"} {
		b.press("aside footer button")
		b.see("[data-theme="+theme+"] aside footer", "Theme: "+theme)
	}
	b.press("aside footer button.wide")
	b.see("dialog[open]", "Next and previous item")
	b.picture("help")
	b.press("dialog button")
	b.gone("dialog[open]")
	b.do(chromedp.KeyEvent("?"))
	b.see("dialog[open]")
	b.press("dialog button")
	for key, title := range map[string]string{"r": "Runs", "q": "Merge queue", "a": "Agents", "m": "Mail", "o": "Overlaps", "j": "Jobs", "w": "Workers"} {
		b.do(chromedp.KeyEvent("g" + key))
		b.see("h1", title)
		b.see(".empty")
	}
	b.do(chromedp.KeyEvent("gi"))
}

func settleInbox(b tab, r *uiRepo) {
	b.see(".entry pre", "touch one")
	b.await("document.title.startsWith('(1) Inbox')")
	b.press(".rule button")
	b.see(".entry pre", "mkdir two") // and not the second touch
	b.press(".rule button:last-child")
	b.see(".entry pre", "rm shared.txt")
	b.write(".entry input", "It is in use")
	b.press(".entry button.danger")
	b.press(".option:first-child")
	b.press(".option:last-child")
	b.press("[data-kind=question] .primary")
	b.gone(".entry")
	r.await("coppice logs general-purpose | grep 'Old: known; New: short'")
	r.Sh("coppice logs general-purpose | grep 'It is in use' && coppice permissions | grep 'allow.*mkdir' && ! coppice permissions | grep touch")
}

func openArtifacts(b tab, r *uiRepo, run string) {
	b.visit("#/run/" + run + "/artifacts")
	b.count("[data-tab] summary", 2)
	b.do(chromedp.KeyEvent("jjk"))
	b.await("document.activeElement === document.querySelector('[data-tab] summary')")
	b.do(chromedp.KeyEvent("\rj\r"))
	b.await("document.querySelector('.inside img')?.naturalWidth === 20")
	b.see(".inside pre", "Größe <b>1</b>")
	b.press(".inside:has(pre) button")
	r.await("coppice artifacts print notes.txt | cmp - '" + b.home + "/Downloads/notes.txt'")
}

func readAndStop(b tab, r *uiRepo, run string) {
	b.visit("#/run/" + run)
	b.press("a.node")
	b.see(".transcript", "Ask for much", "dot.svg")
	b.eval("import('/state.js').then(({remember}) => remember('steps', 8))") // in place of a transcript of hundreds
	b.count(".step", 8)
	b.press(".transcript .more button")
	b.see(".transcript", "Ask for much")
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent("Go on"+kb.Escape))
	b.await("document.activeElement === document.body")
	b.told("Sent.", func() { b.press(".compose button") })
	r.Sh("coppice mail --sent | grep 'Go on'")

	b.press(".crumbs a:last-child")
	b.press("main > .folds summary")
	b.see(".notices", "no gate is set")
	b.press(".heading button")
	b.press(".heading button.danger + button")
	b.gone(".heading button.danger")
	r.Sh("coppice status | grep '^Run .* running'")
	b.press(".heading button")
	b.press(".heading button.danger")
	b.see(".summary", "coppice resume "+run)
	b.picture("stopped")
	r.Sh("coppice status | grep '^Run .* stopped'")
}

func steerJob(b tab, r *uiRepo) {
	r.Sh(`echo 'tasks: [{id: check, run: touch checked}]' >nightly.yaml; git add nightly.yaml; git commit -qm Nightly
		coppice cron add '0 3 1 1 *' -f nightly.yaml --name nightly --gate true`)
	b.visit("#/jobs")
	b.press(".job button")
	b.press(".job summary")
	b.see(".job tr", "succeeded")
	b.press(".job button:last-child")
	b.see(".job .badge", "paused")
	b.press(".job button:last-child")
	b.see(".job .badge", "active")
	r.Sh("coppice cron add @manual --recipe roles --input goal=Tidy --name team")
	b.see(".job", "The recipe roles")
	b.picture("jobs")
}

func chooseRun(b tab, ungated string) {
	b.visit("#/queue")
	b.see("summary", "passed", "check")
	b.write("select", kb.ArrowDown)
	b.see("main", "This run has no gate")
	b.visit("#/runs")
	b.write(".filter", "stopped")
	b.count("tbody tr", 1)
	b.see("tbody tr", ungated)
}

func messageSession(b tab, r *uiRepo) {
	client, err := orchestrator.Open(b.ctx, orchestrator.Options{Dir: r.Dir, Env: r.Env})
	check(b.t, err)
	defer client.Close()
	session, err := client.Join(b.ctx, orchestrator.SessionOptions{Name: "editor"})
	check(b.t, err)
	defer session.Close()
	b.visit("#/agents")
	b.press("summary")
	b.told("Sent.", func() { b.write("textarea", "Mind the parser\r") })
	b.picture("session")
	r.Sh("coppice mail --sent | grep 'editor.*Mind the parser'")
}
