package worktree

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestGateFindsThreeBadAmong64(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		gate  string
		limit int
	}{
		"no hint":     {noBadFiles, 24},
		"all named":   {"! grep -rl --exclude=.git bad .", 5},
		"first named": {`for f in d0/*; do if grep -qs bad $f; then echo "FAIL $f"; exit 1; fi; echo "ok $f"; done`, 7},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, c.gate, nil)
			sets, want := numberedFiles(64), make([]Verdict, 64)
			for i := range sets {
				if want[i] = Landed; i == 1 || i == 32 || i == 53 {
					sets[i][fmt.Sprint("d0/f", i)], want[i] = "bad\n", GateFailed
				}
			}
			r.expect(r.submit(sets...), want...)
			if runs := r.count(GateStarted); runs > c.limit {
				t.Errorf("%d gate runs, want at most %d", runs, c.limit)
			}
			r.expectSh("ls d0 | wc -l | tr -d ' '", "61")
		})
	}
}

func TestGateKeepsApartChangesThatFailTogether(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "! { [ -e a ] && [ -e b ] && echo clash; }", nil)
	o := r.expect(r.submit(fileSet{"a": ""}, fileSet{"b": ""}, fileSet{"c": ""}), Landed, GateFailed, Landed)[1]
	if log, err := os.ReadFile(o.Log); err != nil || !strings.HasPrefix(string(log), "clash\n") || !strings.Contains(o.Detail, "clash") {
		t.Errorf("log %q, %v; detail %q", log, err, o.Detail)
	}
}

func TestGateThatFlakes(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, `! mkdir "$SIDE/once" 2>/dev/null`, nil)
	r.expect(r.submit(numberedFiles(4)...), Landed)
	if r.count(Flaked) != 1 {
		t.Errorf("progress: %+v", r.progress)
	}
}

func TestGateThatHangs(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "[ ! -e hang ] || sleep 600", nil)
	r.gate.Timeout = time.Second
	if o := r.expect(r.submit(fileSet{"hang": ""}), GateFailed)[0]; !strings.Contains(o.Detail, "timed out after 1s") {
		t.Errorf("detail: %q", o.Detail)
	}
}

func TestGateOnARedTarget(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, noBadFiles, fileSet{"a": "bad"})
	s := r.submit(fileSet{"b": "b"})
	r.expect(s, TargetRed)
	r.expectRuns(3)
	r.expect(r.again(s[0]), TargetRed)
	r.expectRuns(4) // only the repeat
	r.queue.ForgetFailures()
	r.expect(r.again(s[0]), TargetRed)
	r.expectRuns(7)
	r.expect(r.submit(fileSet{"c": "c"}, fileSet{"d": "bad"}, fileSet{"a": "mended"}), Landed, GateFailed, Landed)
}

func TestGateThatTestsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const script = `for f in $COPPICE_CHANGED_PATHS; do ! grep -rq bad "${f%/*}" || exit 1; done`
	r := newQueueRig(t, "sh ./affected", fileSet{"affected": script, "red/a": "bad", "red/b": "", "green/a": ""})
	r.expect(r.submit(fileSet{"green/a": "1"}), Landed)
	r.expectRuns(1)
	r.expect(r.submit(fileSet{"red/b": "innocent"}), TargetRed)
	r.expect(r.submit(fileSet{"green/a": "bad"}), GateFailed)
}

func TestGateIsToldWhatChanged(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, `{ echo $COPPICE_BASE; echo "${COPPICE_CHANGED_PATHS-unset}"; head -n 2 "$COPPICE_CHANGED_FILE"; } >"$SIDE/told"`, fileSet{"a": ""})
	s := r.submit(fileSet{"a": deleted}, fileSet{"b c": ""})
	r.expect(s, Landed)
	r.expectSh("cat "+r.side+"/told", s[0].Change.Base+"\na\nb c\na\nb c")
	many := fileSet{}
	for i := range 200 {
		many[fmt.Sprintf("%0200d", i)] = ""
	}
	r.expect(r.submit(many), Landed)
	r.expectSh("sed -n 2p "+r.side+"/told", "unset")
}

func TestGateSetupFailure(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "true", fileSet{"deps": "good"})
	r.gate.Setup = Setup{Command: "! grep bad deps", Inputs: []string{"deps"}}
	if o := r.expect(r.submit(fileSet{"deps": "bad dep"}, fileSet{"a": ""}), GateFailed, Landed)[0]; !strings.Contains(o.Detail, "bad dep") {
		t.Errorf("detail: %q", o.Detail)
	}
	r.Commit("Break setup", fileSet{"deps": "bad"})
	r.expect(r.submit(fileSet{"b": ""}), SetupFailed)
}

func TestGateLogIsBoundedAndExcerpted(t *testing.T) {
	t.Parallel()
	log, err := (&gateLogs{dir: t.TempDir()}).create()
	if err != nil {
		t.Fatal(err)
	}
	noise := strings.Repeat(strings.Repeat("noise ", 100)+"\n", 50)
	fmt.Fprint(log, strings.Repeat("x", logHead+2*logRest), "the end\n")
	if !strings.HasSuffix(log.close(), "the end\n") {
		t.Error("the log lost its end")
	}
	detail := excerpt(noise + "context\n\x1b[31m--- FAIL: TestX\x1b[0m\n  got 1\n" + noise + "the end\n")
	if !strings.Contains(detail, "context\n--- FAIL: TestX\n  got 1\n") || !strings.HasSuffix(detail, "the end") || len(detail) > 8<<10 {
		t.Errorf("excerpt: %q", detail)
	}
	if info, err := os.Stat(log.path()); err != nil || info.Size() > logHead+logRest+100 {
		t.Errorf("log: %v, %v", info, err)
	}
}
