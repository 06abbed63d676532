package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/orchestrator"
)

// post JOB token|wrong DELIVERY STATUS sends a job's listener a request.
func cmdPost(ts *testscript.TestScript, _ bool, args []string) {
	var trigger orchestrator.JobTrigger
	ts.Check(ts.Exec("coppice", "cron", "token", args[0], "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &trigger))
	request, err := http.NewRequest(http.MethodPost, trigger.URL, strings.NewReader("$(touch injected) "+args[2]+"\n"))
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+strings.Replace(args[1], "token", trigger.Token, 1))
	request.Header.Set("Idempotency-Key", args[2])
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	ts.Check(response.Body.Close())
	if strconv.Itoa(response.StatusCode) != args[3] {
		ts.Fatalf("the answer is %s", response.Status)
	}
}

// release VERSION makes that the latest of the module example.com/dep, in $WORK/proxy.
func cmdRelease(ts *testscript.TestScript, _ bool, args []string) {
	const manifest = "module example.com/dep\n"
	version, dir := args[0], filepath.Join(ts.Getenv("WORK"), "proxy/example.com/dep/@v")
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for name, text := range map[string]string{"go.mod": manifest, "dep.go": "package dep\n"} {
		file, err := archive.Create("example.com/dep@" + version + "/" + name)
		ts.Check(err)
		_, err = io.WriteString(file, text)
		ts.Check(err)
	}
	ts.Check(errors.Join(archive.Close(), os.MkdirAll(dir, 0o755)))
	for name, text := range map[string]string{
		"list": version + "\n", version + ".info": `{"Version": "` + version + `"}`, version + ".mod": manifest, version + ".zip": packed.String(),
	} {
		ts.Check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}
