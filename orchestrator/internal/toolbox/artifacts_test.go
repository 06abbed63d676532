package toolbox

import "testing"

func TestArtifactNames(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{
		"/slot/docs/a.md": "docs/a.md", "./docs/a.md": "docs/a.md", "../slot/docs/a.md": "docs/a.md", "/slot2/docs/a.md": "a.md", "../a.md": "a.md",
	} {
		if got := (Caller{Dir: "/slot"}).artifactName(path); got != want {
			t.Errorf("%s is named %s", path, got)
		}
	}
}
