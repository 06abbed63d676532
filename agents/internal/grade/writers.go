package grade

import (
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/realpath"
)

// writer returns the part for any other program, with the files of those that are known to change their operands.
func (g *grader) writer(s state, words []string) Part {
	part := Part{Words: words, Spellings: withoutOptions(words)}
	names := grammar{}.parse(words[1:]).operands
	switch words[0] {
	case "rm", "rmdir":
		part.Files = s.files(Writes, names...)
		part.Critical = slices.ContainsFunc(names, func(name string) bool { return g.vital(s, name) })
	case "mkdir", "touch", "tee", "unlink", "truncate", "shred", "chmod", "chown":
		part.Files = s.files(Writes, names...)
	case "cp", "mv", "ln", "install":
		part.Files = copied(s, words)
	case "dd":
		for _, name := range names {
			if file, ok := strings.CutPrefix(name, "if="); ok {
				part.Files = append(part.Files, s.files(Reads, file)...)
			} else if file, ok := strings.CutPrefix(name, "of="); ok {
				part.Files = append(part.Files, s.files(Writes, file)...)
			}
		}
	case "less", "more", "strings":
		part.Files = s.files(Reads, names...)
	}
	return part
}

// maxLeadingOptions bounds the words that are searched for a subcommand.
const maxLeadingOptions = 32

// withoutOptions spells a call from each word that could be its subcommand, as publish is in "npm --prefix web publish".
func withoutOptions(words []string) []string {
	var spellings []string
	isOption := func(word string) bool { return strings.IndexAny(word, "-+") == 0 }
	for i := 2; i < min(len(words), maxLeadingOptions); i++ {
		mayBeValue := isOption(words[i-2]) && !strings.Contains(words[i-2], "=")
		if !isOption(words[i-1]) && !mayBeValue {
			break
		}
		if !isOption(words[i]) {
			spellings = append(spellings, words[0]+" "+strings.Join(words[i:], " "))
		}
	}
	return spellings
}

func copied(s state, words []string) []File {
	args := grammar{valued: "-t -S -m --target-directory --suffix --mode"}.parse(words[1:])
	sources, targets := args.operands, args.values("-t --target-directory")
	if last := len(sources) - 1; len(targets) == 0 && last > 0 {
		sources, targets = sources[:last], sources[last:]
	}
	files := slices.Concat(s.files(ReadsTree, sources...), s.files(Writes, targets...))
	for _, source := range sources {
		if len(targets) > 0 { // it may be a folder
			files = append(files, s.files(Writes, targets[0]+"/"+filepath.Base(source))...)
		}
		if words[0] == "mv" {
			files = append(files, s.files(Writes, source)...)
		}
	}
	return files
}

// vital reports whether name is the root, a top-level folder, or the home, the worktree or the shell's folder or one above them.
func (g *grader) vital(s state, name string) bool {
	path := s.path(name)
	if !Known(path) { // "$DIR"/* is all of the root when the variable is empty
		return strings.HasSuffix(name, Unknown+"/") || strings.HasSuffix(name, Unknown+"/*") || among(filepath.Base(name), ". ..")
	}
	dir, last := filepath.Split(path)
	removed := filepath.Join(realpath.Resolve(dir), last) // a link is removed, and not what it leads to
	return filepath.Dir(removed) == "/" || filepath.Dir(filepath.Clean(path)) == "/" ||
		slices.ContainsFunc(realpath.All(g.Home, g.Root, g.Dir), func(kept string) bool { return realpath.Within(kept, removed) })
}
