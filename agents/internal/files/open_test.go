package files

import (
	"path/filepath"
	"testing"

	"coppice/agents/internal/tooltest"
)

func TestALinkThatAppearsAfterScreeningIsNotFollowed(t *testing.T) {
	t.Parallel()
	w := tooltest.NewWorkspace(t, map[string]string{"open/key": "harmless", "vault/key": "secret"})
	f := files{workspace: w, screens: func(_, _ string) bool {
		w.Repo.Sh("rm -r open; ln -s vault open")
		return false
	}}
	if content, err := f.readWhole(filepath.Join(w.Dir(), "open/key")); err == nil {
		t.Errorf("read %q", content)
	}
}
