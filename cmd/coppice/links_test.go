package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const readme = "../../README.md"

var (
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkResolves(t *testing.T) {
	t.Parallel()
	for _, page := range append(pagesUnder(t, "../../docs"), append(pagesUnder(t, "../../examples"), readme)...) {
		for _, target := range relativeLinks(t, page) {
			path, anchor, _ := strings.Cut(target, "#")
			if path == "" {
				path = filepath.Base(page)
			}
			path = filepath.Join(filepath.Dir(page), path)
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s: %v", page, target, err)
			} else if anchor != "" && !slices.Contains(anchors(t, path), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, target)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	for _, page := range pagesUnder(t, "../../docs") {
		row := regexp.MustCompile(`(?m)^\| \[.*\]\(` + regexp.QuoteMeta(strings.TrimPrefix(page, "../../")) + `\) \|`)
		if !row.MatchString(readText(t, readme)) {
			t.Errorf("no table in the README has a row for %s", page)
		}
	}
}

func pagesUnder(t *testing.T, folder string) (pages []string) {
	t.Helper()
	check(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	return pages
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedBlock.ReplaceAllString(readText(t, page), "")
}

func relativeLinks(t *testing.T, page string) (targets []string) {
	t.Helper()
	for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
		if !strings.Contains(found[1], "://") {
			targets = append(targets, found[1])
		}
	}
	return targets
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, found := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}
