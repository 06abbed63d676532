package files

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/tooltest"
	"coppice/internal/gittest"
)

type fixture struct {
	*gittest.Repo
	t    *testing.T
	call func(name, input string) chat.Entry
}

func newFixture(t *testing.T, content map[string]string) fixture {
	t.Helper()
	w := tooltest.NewWorkspace(t, content)
	seen := map[string]string{}
	tools := Tools(w, func(path string) string { return seen[path] })
	return fixture{Repo: w.Repo, t: t, call: func(name, input string) chat.Entry {
		result := tooltest.Call(t, tools, name, input)
		maps.Copy(seen, result.Seen)
		return result
	}}
}

func (f fixture) gives(name, input, want string) {
	f.t.Helper()
	if got := f.call(name, input); got.Failed || got.Body != want {
		f.t.Errorf("%s %s (failed: %t)\n got %q\nwant %q", name, input, got.Failed, got.Body, want)
	}
}

func (f fixture) refuses(name, input, why string) {
	f.t.Helper()
	if got := f.call(name, input); !got.Failed || !strings.Contains(got.Body, why) {
		f.t.Errorf("%s %s (failed: %t) = %q, want a refusal with %q", name, input, got.Failed, got.Body, why)
	}
}

func (f fixture) holds(path, want string) {
	f.t.Helper()
	if got := f.Read(path); got != want {
		f.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func TestRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{
		"a": "\uFEFFone\r\ntwo\nth\xffree", "empty": "", "binary": "a\x00b", "dir/x": "x",
		"long": strings.Repeat("x", 1<<17) + "\nnext\n", "many": strings.Repeat("x\n", 2500),
		"wide": strings.Repeat(strings.Repeat("x", 1000)+"\n", 500),
	})
	f.Sh("mkfifo pipe")
	f.gives("Read", `{"file_path":"a"}`, "     1\tone\n     2\ttwo\n     3\tth\uFFFDree\n")
	f.gives("Read", fmt.Sprintf(`{"file_path":%q,"offset":2,"limit":1,"pages":"1"}`, f.Dir+"/a"), "     2\ttwo\n[There is more: go on with offset 3.]")
	f.gives("Read", `{"file_path":"a","offset":4}`, "[The file has only 3 lines.]")
	f.gives("Read", `{"file_path":"empty"}`, "[The file is empty.]")
	f.gives("Read", `{"file_path":"binary"}`, "[This is a binary file, so its content is not shown.]")
	f.gives("Read", `{"file_path":"long"}`, "     1\t"+strings.Repeat("x", 2000)+" [… line cut]\n     2\tnext\n")
	f.refuses("Read", `{"file_path":"absent"}`, "does not exist")
	f.refuses("Read", `{"file_path":"dir"}`, "is a folder")
	f.refuses("Read", `{"file_path":"pipe"}`, "not a regular file")
	if runtime.GOOS == "linux" {
		f.Sh("ln -s /proc/self/status status")
		f.refuses("Read", `{"file_path":"status"}`, "not a regular file")
	}
	for path, want := range map[string]string{"many": "offset 2001.]", "wide": "offset 76.]"} {
		if got := f.call("Read", `{"file_path":"`+path+`"}`).Body; !strings.HasSuffix(got, want) {
			t.Errorf("%s ends with %q, want %q", path, got[len(got)-40:], want)
		}
	}
}

func TestHugeFileIsPagedButNotChanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"a": "a"})
	f.Write("huge", strings.Repeat("line\n", maxFileBytes/4))
	f.gives("Read", `{"file_path":"huge","limit":1}`, "     1\tline\n[There is more: go on with offset 2.]")
	f.refuses("Edit", `{"file_path":"huge","old_string":"line","new_string":"x"}`, "too large")
	f.gives("Grep", `{"pattern":"line"}`, "No matches found\n[Files over 16 MiB that were not searched: 1.]")
}

func TestChangesNeedAFreshRead(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"Write":     `{"file_path":"run.sh","content":"new\n"}`,
		"Edit":      `{"file_path":"run.sh","old_string":"odd","new_string":"new"}`,
		"MultiEdit": `{"file_path":"run.sh","edits":[{"old_string":"odd","new_string":"x"},{"old_string":"x","new_string":"new"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, map[string]string{"run.sh": "old\n"})
			f.Sh("chmod 751 run.sh && ln -s run.sh link")
			f.refuses(name, input, "has not been read")
			f.call("Read", `{"file_path":"run.sh"}`)
			f.Sh("echo odd > run.sh")
			f.refuses(name, input, "has changed since")
			f.call("Read", `{"file_path":"./link"}`)
			f.gives(name, input, "Updated run.sh")
			f.holds("run.sh", "new\n")
			f.gives("Edit", `{"file_path":"link","old_string":"new","new_string":"newer"}`, "Updated run.sh")
			if got := f.Sh("ls -l run.sh | cut -c1-10; readlink link; ls -A"); got != "-rwxr-x--x\nrun.sh\n.git\nlink\nrun.sh" {
				t.Errorf("mode, link and folder: %q", got)
			}
		})
	}
}

func TestCreating(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"a": "a"})
	f.gives("Write", `{"file_path":"new/deep/b","content":""}`, "Created new/deep/b")
	f.gives("Edit", `{"file_path":"c","old_string":"","new_string":"c"}`, "Created c")
	f.holds("c", "c")
	f.refuses("Edit", `{"file_path":"d","old_string":"x","new_string":"y"}`, "does not exist")
	f.refuses("Write", `{"file_path":"new","content":""}`, "is a folder")
}

func TestMultiEditIsAllOrNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"a": "one two"})
	f.call("Read", `{"file_path":"a"}`)
	f.refuses("MultiEdit", `{"file_path":"a","edits":[{"old_string":"one","new_string":"1"},{"old_string":"one","new_string":"2"}]}`, "edit 2 of 2")
	f.refuses("MultiEdit", `{"file_path":"a","edits":[{"old_string":"one"}]}`, "edits.0.new_string is missing")
	f.refuses("MultiEdit", `{"file_path":"a","edits":[]}`, "at least one")
	f.holds("a", "one two")
}

func TestWritesStayInTheWorkspace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"a": "a"})
	f.Sh("mkdir ../out && echo keep > ../out/file && ln -s ../out dirlink && ln -s ../out/file filelink && " +
		"ln -s ../out/new dangling && ln -s .git gitlink && ln ../out/file hard")
	for path, why := range map[string]string{
		"../out/new": "outside", f.Dir + "/../out/file": "outside", f.Dir + "-sibling/x": "outside",
		"dirlink/sub/new": "outside", "filelink": "outside", "dangling": "broken link",
		".git/config": "belongs to git", ".GIT/hooks/x": "belongs to git", "sub/.git": "belongs to git", "gitlink/new": "belongs to git",
	} {
		f.call("Read", fmt.Sprintf(`{"file_path":%q}`, path))
		f.refuses("Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, path), why)
	}
	f.call("Read", `{"file_path":"hard"}`)
	f.gives("Write", `{"file_path":"hard","content":"x"}`, "Updated hard")
	if got := f.Sh("ls -A ../out; cat ../out/file"); got != "file\nkeep" {
		t.Errorf("outside: %q", got)
	}
}

func TestGlobAndLS(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{".gitignore": "gen/", "a.go": "", "b.ts": "", "p/q/c.go": ""})
	f.Write("gen/d.go", "")
	f.Sh("touch -t 202001010000 a.go; touch -t 202101010000 p/q/c.go b.ts; ln -s . loop")
	f.gives("Glob", `{"pattern":"**/*.go"}`, "gen/d.go\np/q/c.go\na.go")
	f.gives("Glob", `{"pattern":"./*.{go,ts}"}`, "b.ts\na.go")
	f.gives("Glob", `{"pattern":"*/*.go","path":"p"}`, "p/q/c.go")
	f.gives("Glob", fmt.Sprintf(`{"pattern":%q}`, f.Dir+"/p/**"), "p/q/c.go")
	f.gives("Glob", `{"pattern":"**/HEAD"}`, "No files found")
	f.gives("Glob", `{"pattern":"absent/*"}`, "No files found")
	f.refuses("Glob", `{"pattern":"[a"}`, "not a valid pattern")
	f.gives("LS", `{"path":".","ignore":["*.ts","loop"]}`, ".gitignore\na.go\ngen/\np/")
	f.refuses("LS", `{"path":"a.go"}`, "not a folder")
	for i := range maxGlobbed + 2 {
		f.Write(fmt.Sprint("many/", i), "")
	}
	if got := f.call("Glob", `{"pattern":"many/*"}`).Body; !strings.Contains(got, "[And 2 more") {
		t.Errorf("no notice of the rest in %q", got)
	}
}

func TestGrep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{
		".gitignore": "gen/\n", "a.go": "one\nhit hit\nthree\nfour\nfive\nHit\nhit\n",
		"p/b.py": "\uFEFFhit\r\nend\r\n", "binary": "hit\x00", "deleted": "hit",
	})
	f.Write("gen/c.go", "hit\n")
	f.Write("new.txt", "hit\n")
	f.Sh("rm deleted; mkfifo pipe; ln -s a.go link; git init -q nested; echo inner > nested/x")
	for input, want := range map[string]string{
		`"pattern":"hit"`:                                    "a.go\nnew.txt\np/b.py",
		`"pattern":"absent"`:                                 "No matches found",
		`"pattern":"inner"`:                                  "nested/x",
		`"pattern":"hit","path":"gen"`:                       "gen/c.go",
		`"pattern":"hit","path":"gen/c.go"`:                  "gen/c.go",
		`"pattern":"hit","type":"python"`:                    "p/b.py",
		`"pattern":"hit","type":"go"`:                        "a.go",
		`"pattern":"hit","glob":"*.{go,x},*.txt"`:            "a.go\nnew.txt",
		`"pattern":"hit","glob":"!p/ !*.txt"`:                "a.go",
		`"pattern":"hit","glob":"p/*","path":"p"`:            "p/b.py",
		`"pattern":"^hit$","path":"p"`:                       "p/b.py",
		`"pattern":"hit","offset":1,"head_limit":1`:          "new.txt\n[There is more: narrow the search, or go on with offset 2.]",
		`"pattern":"hit","offset":9`:                         "[The output has only 3 lines.]",
		`"pattern":"hit","-i":true,"output_mode":"count"`:    "a.go:3\nnew.txt:1\np/b.py:1",
		`"pattern":"one.*three"`:                             "No matches found",
		`"pattern":"Hit","output_mode":"content"`:            "a.go:6:Hit",
		`"pattern":"Hit","output_mode":"content","-n":false`: "a.go:Hit",

		`"pattern":"one|Hit","output_mode":"content","-A":1`:                  "a.go:1:one\na.go-2-hit hit\n--\na.go:6:Hit\na.go-7-hit",
		`"pattern":"four","output_mode":"content","-C":1`:                     "a.go-3-three\na.go:4:four\na.go-5-five",
		`"pattern":"four","output_mode":"content","context":1,"-B":0`:         "a.go:4:four\na.go-5-five",
		`"pattern":"h.t h|t$","output_mode":"content","-o":true`:              "a.go:2:hit h\na.go:2:t\na.go:6:t\na.go:7:t\nnew.txt:1:t\np/b.py:1:t",
		`"pattern":"ree.*?fi","output_mode":"content","multiline":true`:       "a.go:3:three\na.go:4:four\na.go:5:five",
		`"pattern":"r\nf","output_mode":"content","multiline":true,"-o":true`: "a.go:4:r\na.go:5:f",
	} {
		f.gives("Grep", "{"+input+"}", want)
	}
	f.refuses("Grep", `{"pattern":"a("}`, "missing closing")
	f.refuses("Grep", `{"pattern":"a","output_mode":"lines"}`, "output_mode must be")
	f.refuses("Grep", `{"pattern":"a","path":"pipe"}`, "not a regular file")
}

func TestGrepPagesInOrderWithoutARepository(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"a": "a"})
	f.Sh("rm -rf .git")
	names := make([]string, 300)
	for i := range names {
		names[i] = fmt.Sprintf("%03d", i)
		f.Write(names[i], "hit\n")
	}
	f.gives("Grep", `{"pattern":"hit","head_limit":0}`, strings.Join(names, "\n"))
	f.gives("Grep", `{"pattern":"hit"}`, strings.Join(names[:250], "\n")+"\n[There is more: narrow the search, or go on with offset 250.]")
}
