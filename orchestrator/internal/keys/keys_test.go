package keys

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"coppice/internal/proc"
)

func TestRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, file, command, want string }{
		{"file", "# keys\r\nexport A=1 # one\r\n\nB = \"x # y\"\nC='$A'\nD=a=b#c\nE=\n", "", "A=1|B=x # y|C=$A|D=a=b#c|E="},
		{"the command sees the file", "A=1", `echo "B=$A$BASE"`, "A=1|B=12"},
		{"bare key in the file", "A=1\nsk-secret\n", "", "line 2 is not NAME=value"},
		{"open quote", `A="sk-secret`, "", "line 1 is not NAME=value"},
		{"a comment is no value", "A= # none yet\nB=#1\n", "", "A=|B=#1"},
		{"UTF-8 with a mark", "\uFEFFA=1", "", "A=1"},
		{"UTF-16", "\xff\xfeA\x00=\x001\x00", "", "A=1"},
		{"lines that end in CR", "# keys\rA=1\rB=2\r", "", "A=1|B=2"},
		{"bare key from the command", "", "echo sk-secret", "run the key command: line 1 is not NAME=value"},
		{"failed command", "", "echo A=sk-secret; exit 3", "run the key command: exit status 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			source := Source{File: filepath.Join(dir, "env"), Command: c.command}
			if err := os.WriteFile(source.File, []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
			variables, err := source.Read(t.Context(), proc.NewGroup(dir), dir, []string{"BASE=2"})
			got := strings.Join(variables, "|")
			if err != nil {
				got = strings.TrimPrefix(err.Error(), "read keys from "+source.File+": ")
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestStorable(t *testing.T) {
	t.Parallel()
	got := Storable([]string{"PATH=/old", "ANTHROPIC_API_KEY=k", "DATABASE_URL=u", "HTTPS_PROXY=p", "PATH=/bin"})
	if !slices.Equal(got, []string{"PATH=/bin"}) {
		t.Errorf("got %v", got)
	}
}
