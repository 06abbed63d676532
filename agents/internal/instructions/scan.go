package instructions

import (
	"strings"

	"coppice/internal/lazy"
)

var (
	fenceLine = lazy.Regexp("^[\\s>]*(?:[-*] +|\\d+\\. +)?(`{3,}|~{3,})([^`]*)$")
	// codeOrImport matches code spans too, so that an import inside one is passed over.
	codeOrImport = lazy.Regexp("``.+?``|`[^`]+`|<!--.*?-->|(?:^|[\\s(*])@((?:\\\\ |[^\\s`])+)")
)

// scan returns Markdown without its block comments, and its imports outside code.
func scan(markdown string) (text string, imports []string) {
	var out strings.Builder
	fence := ""
	for rest := markdown; rest != ""; {
		if comment, ok := strings.CutPrefix(strings.TrimLeft(rest, " "), "<!--"); ok && fence == "" {
			if _, after, closed := strings.Cut(comment, "-->"); closed {
				rest = strings.TrimPrefix(after, "\n")
				continue
			}
			return strings.TrimSpace(out.String() + rest), imports
		}
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		out.WriteString(line + "\n")
		switch marks := fenceLine().FindStringSubmatch(line); {
		case marks != nil && fence == "":
			fence = marks[1]
		case marks != nil && strings.HasPrefix(marks[1], fence) && strings.TrimSpace(marks[2]) == "":
			fence = ""
		case fence == "":
			imports = append(imports, importsOf(line)...)
		}
	}
	return strings.TrimSpace(out.String()), imports
}

func importsOf(line string) (paths []string) {
	for _, match := range codeOrImport().FindAllStringSubmatch(line, -1) {
		if match[1] != "" {
			paths = append(paths, match[1])
		}
	}
	return paths
}
