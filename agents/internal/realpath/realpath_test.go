package realpath

import (
	"testing"

	"coppice/internal/gittest"
)

func TestResolve(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a/b/file": ""})
	repo.Sh(`ln -s a/b deep && ln -s "$PWD/deep" absolute && ln -s a/new dangling && ln -s loop loop`)
	for path, want := range map[string]string{
		"deep/file": "a/b/file", "deep/../x": "a/x", "absolute/new/file": "a/b/new/file",
		"dangling": "a/new", "none/../deep": "a/b", "loop/x": "loop/x", "a//./b/": "a/b",
	} {
		if got := Resolve(repo.Dir + "/" + path); got != repo.Dir+"/"+want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestWithin(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/c": true, "/a/bc": false, "/a": false} {
		if Within(path, "", "/a/b") != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
