package sandbox

import (
	"strings"
	"testing"

	"coppice/internal/gittest"
)

func TestSeatbeltProfile(t *testing.T) {
	t.Parallel()
	root, _ := realPath(t.TempDir())
	gittest.Folder(t, root).Write(`pool/sl"ot/key`, "")
	slot := root + `/pool/sl"ot`
	profile := seatbeltProfile(Policy{Hidden: []string{slot + "/key", root + "/pool"}, Git: Git{WorkTree: slot}})
	want := strings.ReplaceAll(`(deny file-read-data file-write* network-outbound (subpath "@/pool"))
(allow file-read-data file-write* network-bind network-inbound network-outbound (subpath "@/pool/sl\"ot"))
(deny file-write-unlink (literal "@/pool/sl\"ot"))
(deny file-read-data file-write* network-outbound (subpath "@/pool/sl\"ot/key"))
(deny file-write* (subpath "@/pool/sl\"ot/.git"))
`, "@", root)
	if got := strings.TrimPrefix(profile, seatbeltBase); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if !strings.Contains(seatbeltProfile(Policy{Network: true}), seatbeltNetwork) {
		t.Error("setup's profile lacks the network")
	}
}

func TestGitShim(t *testing.T) {
	t.Parallel()
	r := gittest.New(t, map[string]string{"dir/a": ""})
	r.Sh("git clone -q --bare . ../private && git init -q nested")
	private, _ := realPath(r.Dir + "/../private")
	r.Write("../shim", gitShim(r.Sh("command -v git"), Git{WorkTree: r.Dir, Private: private}))
	for dir, want := range map[string]string{"dir": private, "nested": r.Dir + "/nested/.git"} {
		if got := r.Sh("../shim -C " + dir + " rev-parse --absolute-git-dir"); got != want {
			t.Errorf("in %s: got %s, want %s", dir, got, want)
		}
	}
}
