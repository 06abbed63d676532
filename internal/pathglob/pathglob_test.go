package pathglob

import (
	"slices"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	t.Parallel()
	const all = "lock sub/lock k.pem sub/k.pem deploy/a sub/deploy/a [x]"
	for glob, want := range map[string]string{
		"lock": "lock sub/lock", "/lock": "lock", "./lock": "lock", "sub/lock": "sub/lock",
		"*.pem": "k.pem sub/k.pem", "/*.pem": "k.pem", "**/*.pem": "k.pem sub/k.pem",
		"deploy": "deploy/a sub/deploy/a", "deploy/": "deploy/a sub/deploy/a",
		"deploy/**": "deploy/a", "/deploy/**": "deploy/a", "/deploy/": "deploy/a",
		"/": all, "./": all, ".": all, "loc": "", Literal("[x]"): "[x]", Literal("lock"): "lock",
	} {
		matched := slices.DeleteFunc(strings.Fields(all), func(file string) bool { return !Match([]string{glob}, file) })
		if got := strings.Join(matched, " "); got != want {
			t.Errorf("%s matches %q, want %q", glob, got, want)
		}
	}
}
