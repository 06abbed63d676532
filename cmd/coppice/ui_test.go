package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"coppice/internal/natstest"
	"coppice/internal/proc"
)

// TestDashboard sees a run through from the page alone.
func TestDashboard(t *testing.T) {
	t.Parallel()
	b, r := newTab(t), newUIRepo(t)
	b.do(chromedp.Navigate(r.link))
	b.see("main", "Nothing needs you")
	if left := b.eval("location.hash + document.cookie"); left != "#/" {
		t.Errorf("the address and the cookies hold %q", left)
	}
	b.eval(`addEventListener('message', () => window.scripted = 1)`)
	tasks, err := filepath.Abs("testdata/ui/tasks.yaml")
	if err != nil {
		t.Fatal(err)
	}
	run := strings.TrimSpace(r.Sh(fmt.Sprintf(`coppice run -f %q --detach --ask 'Bash(touch:*)' --gate 'test ! -e bad || { printf "\033[31m<b>bad</b>\033[0m is there"; false; }'`, tasks)))

	// What waits for a person, exactly as it is, with the keyboard.
	b.see("[data-kind=approval] pre", `touch migrated # \u202e<b>safe</b>\u200b`)
	b.see("[data-kind=review] .added", "+retries: 1")
	b.see("[data-kind=question]", "Which should the buttons have?")
	b.see("[data-kind=note]", "a flag that is gone")
	b.picture("inbox")
	b.press("[data-kind=note] button")
	b.gone("[data-kind=note]")
	b.press("[data-kind=question] .option:last-child")
	b.do(chromedp.KeyEvent(", but dark\r"))
	b.gone("[data-kind=question]")
	b.press("[data-kind=approval] .primary")
	b.gone("[data-kind=approval]")
	b.await(`((e) => (e?.matches(':enabled') && e.dispatchEvent(new MouseEvent('click', {detail: 1})), !e))(document.querySelector('[data-kind=review] .primary'))`)
	b.see("main", "Nothing needs you")
	r.await("test -f migrated -a -f .coppice.yaml && coppice logs colour | grep 'Blue: cool, but dark'")

	b.do(chromedp.KeyEvent("gr"))
	b.see("h1", "Runs")
	b.picture("runs")
	b.do(chromedp.KeyEvent("j\r"))
	b.see(".node", "breaks", "failed")
	b.await(`document.querySelectorAll('path[d][data-kind="needed by"]').length === 2`)
	b.picture("graph")
	b.do(chromedp.KeyEvent("]"))
	for _, status := range []string{"running", "waiting", "gate", "failed"} {
		b.see(".bar[data-status=" + status + "]")
	}
	b.picture("timeline")
	b.do(chromedp.KeyEvent("]"))
	b.see("tr", "write/a", "landed")
	b.picture("tasks")
	b.do(chromedp.KeyEvent("["))
	b.see(".tabs [aria-current]", "timeline")
	b.visit("#/agent/" + run + "/breaks")
	b.see(".summary .log", "<b>bad</b> is there")
	b.press(".facts a")
	b.see(".tabs [aria-current]", "gate")

	b.visit("#/run/" + run + "/findings")
	b.see("article", "mean.go:7", "The divisor may be zero")
	b.picture("findings")
	b.visit("#/run/" + run + "/artifacts")
	b.see("summary", "Audit report")
	b.eval(`document.addEventListener('load', (e) => e.target.dataset.loaded = '', true)`)
	b.press("summary")
	b.see("iframe[sandbox=''][data-loaded]")
	b.picture("artifacts")

	b.visit("#/queue")
	b.see("summary", "failed", "breaks", "culprit", "tested again")
	b.press("summary:has(.culprit)")
	b.see("pre.log", "<b>bad</b> is there")
	b.picture("queue")
	b.visit("#/mail")
	b.see("article", "colour", "stuck", "The <i>colour</i> is settled.")
	b.picture("mail")
	b.write(".filter", "settled")
	b.count("article", 1)
	b.visit("#/overlaps")
	b.see("article", "conflict", "rival and stuck", "shared.txt")
	b.picture("overlaps")
	b.visit("#/agents")
	b.see("tr", "stuck", "running")
	b.picture("agents")
	b.write(".filter", "command landed")
	b.count("tbody tr", 2)

	// A message resumes an agent, and a stop keeps its work.
	b.visit("#/agent/" + run + "/migrate")
	b.see(".transcript", `I will <img src=x onerror="window.scripted=1"> run the migration.`)
	b.see(".heading .badge", "landed")
	b.write("textarea", "Thank you\r")
	b.see(".transcript", "Thank you", "I got your message.")
	b.picture("agent")
	b.visit("#/agent/" + run + "/stuck")
	b.see(".diff .added", "+first draft")
	b.press(".heading button")
	b.told("Stopped", func() { b.press(".heading button.danger") })
	b.see(".facts", "coppice/"+run+"/stuck")
	if kept := r.Git("show", "coppice/"+run+"/stuck:shared.txt"); strings.TrimSpace(kept) != "first draft" {
		t.Errorf("the stopped agent's branch has %q", kept)
	}
	if b.eval("window.scripted") != "undefined" {
		t.Error("a model's markup ran")
	}

	// A stopped daemon stays so, and the page carries on with the next. So does a reloaded one.
	r.Sh("coppice daemon stop")
	b.see(".banner", "The daemon is not running")
	b.picture("offline")
	r.Sh(`coppice daemon status --json | grep '"running": false'`)
	b.visit("#/")
	b.told("has just moved", func() { // a click that began before an entry was there approves nothing
		b.eval(`((click) => new MutationObserver((_, o) => document.querySelector('[data-kind=plan] .primary')?.dispatchEvent(click) && o.disconnect()))(new MouseEvent('click', {detail: 1}))
			.observe(document.body, {subtree: true, childList: true})`)
		r.Sh(`coppice run --agent general-purpose --plan --detach 'Plan the split'`)
	})
	b.gone(".banner")
	b.do(chromedp.Reload())
	b.see("[data-kind=plan]", "Keep the old names")
	b.write("[data-kind=plan] input", "Too risky\r")
	r.await("coppice logs general-purpose | grep 'Too risky'")

	b.visit("#/workers")
	b.see("main", "Everything runs on this machine")
}

// TestDashboardOfAThousand checks that a large run is drawn in few elements, and that any task can be found.
func TestDashboardOfAThousand(t *testing.T) {
	t.Parallel()
	b, r := newTab(t), newUIRepo(t)
	run := strings.TrimSpace(r.Sh(`echo "tasks: [{id: first, prompt: Wait for leave}, {id: many, needs: first, each: [$(seq -s , 1000)], prompt: Audit}]" >.git/many.yaml
		coppice run -f .git/many.yaml --detach --ask 'Bash(touch:*)'`))
	b.do(chromedp.Navigate(r.link))
	b.see("[data-kind=approval]")
	b.visit("#/run/" + run)
	b.await("document.querySelectorAll('.cells a').length === 1000 && document.querySelectorAll('*').length < 1500")
	b.picture("thousand")
	b.press(".crowd a.line")
	b.see(".more", "900 not shown")
	b.press(".more button")
	b.see(".more", "500 not shown")
	b.write(".filter", kb.End+"/987")
	b.count("tbody tr", 1)
	b.see("tbody tr", "many/987")
	b.write(".filter", "x")
	b.see(".empty", "Nothing matches")
}

func TestDashboardOfACluster(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	cluster := natstest.Start(t, natstest.Options{})
	r := newUIRepo(t, "COPPICE_NATS_URL="+cluster.URL(), "COPPICE_PROJECT=shop")
	clone := t.TempDir()
	r.Git("clone", "-q", ".", clone)
	worker, err := proc.NewGroup(clone).Start(t.Context(), proc.Command{
		Args: []string{"coppice", "worker", "--parallel", "3", "--label", "gpu"}, Dir: clone, Env: r.Env, Stderr: t.Output(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { <-worker.Done() })
	b.do(chromedp.Navigate(r.link))
	b.see("main", "Nothing needs you")
	b.do(chromedp.KeyEvent("gw"))
	b.see("article", "0 of 3 busy", "labels: ", "gpu")
	b.picture("workers")
}
