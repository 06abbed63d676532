package hook

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Describe returns one line for a person to trust. It changes whenever the
// handler does, or a file in the checkout that its command names.
func (h Handler) Describe() string {
	line := fmt.Sprintf("%s: %s hook", h.source.Name, h.event)
	if h.matcher.text != "" {
		line += fmt.Sprintf(" on %q", h.matcher.text)
	}
	if h.spec.Type == "http" {
		line += fmt.Sprintf(" posts to %q", h.spec.URL)
	} else {
		line += fmt.Sprintf(" runs %q", strings.Join(slices.Concat([]string{h.spec.Command}, h.spec.Args), " "))
	}
	if len(h.spec.AllowedEnvVars) > 0 {
		line += fmt.Sprintf(" with the variables %q", h.spec.AllowedEnvVars)
	}
	return line + " " + Fingerprint(encode(h.spec), h.source.Root, h.words())
}

// Fingerprint returns a bracketed hash of a definition, and of the files under
// root that words name, whole or in part, by absolute or relative path.
func Fingerprint(definition []byte, root string, words []string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", definition)
	for _, name := range namedFiles(root, words) {
		fmt.Fprintf(hash, "%q %s", name, digest(filepath.Join(root, name)))
	}
	return fmt.Sprintf("[%x]", hash.Sum(nil)[:12])
}

func namedFiles(root string, words []string) []string {
	if root == "" {
		return nil
	}
	var names []string
	for _, word := range words {
		word = strings.ReplaceAll(word, filepath.Clean(root)+"/", "./") // root may hold a separator
		parts := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`=;&|()<>,:", r) })
		for _, part := range append(parts, word) {
			name := filepath.Clean(strings.TrimLeft(part, "/"))
			if filepath.IsLocal(name) && isFile(filepath.Join(root, name)) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func digest(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer func() { _ = file.Close() }() // it was only read
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
