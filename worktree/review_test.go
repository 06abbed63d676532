package worktree

import (
	"errors"
	"strings"
	"testing"
)

func TestReviewRefusesAddedMarkers(t *testing.T) {
	t.Parallel()
	const markers = `printf '<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n'`
	for _, tc := range []struct{ name, script, want string }{
		{"added", markers + " >a", "a"},
		{"committed", markers + " >new; git add new; git commit -qm New", "new"},
		{"half removed", "echo '>>>>>>> theirs' >>a", "a"},
		{"more than before", markers + " >>fixture", "fixture"},
		{"there before", "echo more >>fixture", ""},
		{"moved", "mv fixture elsewhere", ""},
		{"a heading", `printf 'Heading\n=======\n' >a`, ""},
		{"meant", "echo 'new conflict-marker-size=32' >.gitattributes; " + markers + " >new", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			y.Sh(markers + " >fixture; git add .; git commit -qm Fixture")
			_, err := y.task(tc.script).Review(t.Context(), "")
			if rejection, ok := errors.AsType[*Rejection](err); ok {
				y.equal("paths", strings.Join(rejection.Paths, ","), tc.want)
			} else if err != nil || tc.want != "" {
				t.Errorf("review: %v", err)
			}
		})
	}
}

func TestHooksSeeTheWholeChange(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ dir, configure string }{
		"default":   {".git/hooks", "true"},
		"in home":   {"../home/hooks", "git config --global core.hooksPath '~/hooks'"},
		"tracked":   {"hooks", "git add .; git commit -qm Hooks; git config core.hooksPath hooks"},
		"generated": {".husky/_", "git config core.hooksPath .husky/_"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			early := y.task("touch early")
			_, err := early.Review(t.Context(), "")
			y.ok(err)
			y.Write(tc.dir+"/pre-commit", `#!/bin/sh
				git diff --cached --name-only >"$HOME/saw"
				if test -e bad; then echo bad is bad; exit 1; fi
				echo formatted >b; git add b; touch litter`)
			y.Write(tc.dir+"/prepare-commit-msg", "#!/bin/sh\nprintf '\\nFrom: %s\\n' $2 >>\"$1\"")
			y.Write(tc.dir+"/commit-msg", "#!/bin/sh\necho Checked: yes >>\"$1\"")
			y.Sh(tc.configure)

			s := y.task("git switch -qc topic; echo x >a; git -c core.hooksPath=/dev/null commit -qam Mine; touch bad")
			_, err = s.Review(t.Context(), "")
			if rejection, ok := errors.AsType[*Rejection](err); !ok || !rejection.Hook || !strings.Contains(rejection.Output, "bad is bad") {
				t.Fatalf("review: %v", err)
			}
			y.equal("staged", y.Read("../home/saw"), "a\nbad\n")
			y.equal("afterwards", y.in(s, "git status -sb; mv bad good"), "## topic\n?? bad")

			message, err := s.Review(t.Context(), "")
			y.ok(err)
			y.equal("message", message, "Mine\n\nFrom: message\nChecked: yes")
			c := y.release(s)
			y.equal("change", y.edits(c), "M a,M b,A good")
			y.equal("pinned message", y.Git("log", "-1", "--format=%B", c.Commit), message)
		})
	}
}

func TestWorkAfterReviewIsPinned(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("touch first")
	message, err := s.Review(t.Context(), "Given")
	y.ok(err)
	y.equal("message", message, "Given")
	y.in(s, "touch second")
	y.equal("change", y.edits(y.release(s)), "A first,A second")
}
