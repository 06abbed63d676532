package skill

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/agents/internal/catalog"
	"coppice/internal/gittest"
)

func TestLoadAndFind(t *testing.T) {
	t.Parallel()
	dir := gittest.Folder(t, t.TempDir())
	for name, text := range map[string]string{
		"user/skills/fix/SKILL.md":             "---\nname: other\ndescription: The user's\n---\n",
		"repo/.claude/skills/fix/SKILL.md":     "The project's",
		"repo/.claude/skills/test/SKILL.md":    "# A skill\n\nMore.",
		"repo/.claude/skills/test/notes.md":    "No skill",
		"repo/.claude/commands/test.md":        "A command",
		"repo/.claude/commands/git/pr.md":      "---\ndescription: Opens one\nargument-hint: [number]\n---\n",
		"repo/.claude/commands/deploy.md":      "---\ndisable-model-invocation: yes\n---\nDeploy",
		"repo/.claude/commands/zz-unclosed.md": "---\ndescription: D\n",
		"private.md":                           "A secret",
	} {
		dir.Write(name, text)
	}
	dir.Sh("ln -s ../../../private.md repo/.claude/commands/leak.md")
	skills, warnings := Load(catalog.Sources{UserDir: filepath.Join(dir.Dir, "user"), Checkout: filepath.Join(dir.Dir, "repo")})
	want := []catalog.Entry{{Name: "fix", Description: "The user's"}, {Name: "test", Description: "A skill"}, {Name: "git:pr", Description: "Opens one Arguments: [number]"}}
	if diff := cmp.Diff(want, Entries(skills)); diff != "" {
		t.Error(diff)
	}
	if len(warnings) != 2 || !strings.Contains(warnings[0].Error(), "leak.md: links out") || !strings.Contains(warnings[1].Error(), "unclosed.md:1") {
		t.Errorf("warnings: %v", warnings)
	}
	for name, want := range map[string]string{"/fix": "fix<nil>", "pr": "git:pr<nil>", "deploy": "only for a person", "opens": "- git:pr: Opens one"} {
		if s, err := Find(skills, name); !strings.Contains(s.Name+fmt.Sprint(err), want) {
			t.Errorf("Find(%q) = %q, %v", name, s.Name, err)
		}
	}
}

func TestExpand(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, map[string]string{".keep": ""})
	const hostile = "'$(touch ran); `touch ran`' \"it's\""
	for _, tt := range []struct{ body, arguments, want string }{
		{"Fix $ARGUMENTS.", "a b", "Fix a b."},
		{"$1, $ARGUMENTS[0], $file and $HOME", `a "b c"`, "b c, a, a and $HOME"},
		{"Fix it.", "a", "Fix it.\n\nARGUMENTS: a"},
		{"In ${CLAUDE_SKILL_DIR}", "", "In /skills/s"},
		{"Is !`echo one`\n```!\necho two\necho three\n```\nNot!`echo four`", "", "Is one\ntwo\nthree\nNot!`echo four`"},
		{"$ARGUMENTS", "!`touch ran`", "!`touch ran`"},
		{"!`echo $0 \"$1\" '$1'`", hostile, "$(touch ran); `touch ran` it's it's"},
		{"!`$0 ran`", "touch", "error"},
		{"!`false` !`touch ran`", "", "error"},
	} {
		s := Skill{Origin: catalog.Origin{Source: "/skills/s/SKILL.md"}, body: tt.body, arguments: []string{"file"}}
		got, err := s.Expand(Call{Arguments: tt.arguments, Run: func(command string) (string, error) {
			out, _, err := dir.Try("sh", "-c", command)
			return out, err
		}})
		if got = strings.TrimPrefix(got, "This skill's files are in /skills/s\n\n"); err != nil {
			got = "error"
		}
		if got != tt.want || dir.Sh("ls") != "" {
			t.Errorf("%q with %q: got %q, %v, and the files %q", tt.body, tt.arguments, got, err, dir.Sh("ls"))
		}
	}
}
