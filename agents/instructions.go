package agents

import (
	"fmt"
	"io"
	"os"
	"strings"
)

const maxInstructionBytes = 40_000

// systemPrompt holds nothing particular to one agent, so that siblings share a cached prefix.
func systemPrompt(t Type, dir string) string {
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"} {
		if text := readInstructions(dir, name); text != "" {
			return fmt.Sprintf("%s\n# The project's instructions\n\nFollow these, from %s.\n\n%s", t.Prompt, name, text)
		}
	}
	return strings.TrimSpace(t.Prompt)
}

// readInstructions returns "" for a file that is absent, unreadable or a link out of dir.
func readInstructions(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }() // it is only a handle on the folder
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	content, err := io.ReadAll(io.LimitReader(file, maxInstructionBytes))
	if err != nil {
		return ""
	}
	text := strings.TrimPrefix(strings.ToValidUTF8(string(content), ""), "\uFEFF")
	if len(content) == maxInstructionBytes {
		text += "\n[Cut here. Read the file for the rest.]"
	}
	return strings.TrimSpace(text)
}
