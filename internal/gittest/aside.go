package gittest

import (
	"crypto/rand"
	"fmt"
	"strings"

	"coppice/internal/proc"
)

// Deleted is the content by which CommitsOn removes a file.
const Deleted = "\x00"

// CommitsOn makes one commit on base for each set of files, and touches no branch and no file.
// The content "submodule COMMIT" makes a pointer.
func (r *Repo) CommitsOn(base string, sets ...map[string]string) []string {
	r.t.Helper()
	var script strings.Builder
	for _, files := range sets {
		fmt.Fprintf(&script, "commit refs/coppice/test/%s\nmark :1\ncommitter A <a@b> 1 +0000\ndata 0\nfrom %s\n", rand.Text(), base)
		for file, content := range files {
			if content == Deleted {
				fmt.Fprintf(&script, "D %s\n", quote(file))
			}
		}
		for file, content := range files {
			if commit, ok := strings.CutPrefix(content, "submodule "); ok {
				fmt.Fprintf(&script, "M 160000 %s %s\n", commit, file)
			} else if content != Deleted {
				fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", quote(file), len(content), content)
			}
		}
		script.WriteString("\nget-mark :1\n")
	}
	scratch := r.At(r.t.TempDir())
	scratch.Write("script", script.String())
	return strings.Fields(r.Sh("exec git fast-import --quiet <" + proc.Quote(scratch.Dir+"/script")))
}

func quote(file string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(file) + `"`
}
