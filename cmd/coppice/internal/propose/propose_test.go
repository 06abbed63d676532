package propose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/configs"
)

type files map[string]string

func TestPropose(t *testing.T) {
	t.Parallel()
	const tested = `{"scripts": {"test": "vitest run"}}`
	for _, c := range []struct {
		files                 files
		gate, setup, evidence string
	}{
		{nil, "", "", ""},
		{files{"go.mod": ""}, "go test ./...", "", "go.mod"},
		{files{"go.work": ""}, "go list -m -f '{{.Path}}/...' | xargs go test", "", "go.work"},
		{files{"package.json": tested, "package-lock.json": ""}, "npm test", "npm ci", "package.json package-lock.json"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", "npm install --no-package-lock", "package.json"},
		{files{"package.json": "\uFEFF" + tested, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile", "package.json pnpm-lock.yaml"},
		{files{"package.json": tested, "yarn.lock": "__metadata:\n"}, "yarn test", "yarn install --immutable", "package.json yarn.lock"},
		{files{"package.json": tested, "bun.lock": ""}, "bun run test", "bun install --frozen-lockfile", "package.json bun.lock"},
		{files{"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, "uv run pytest", "uv sync --locked", "uv.lock pyproject.toml"},
		{files{"pytest.ini": "", "poetry.lock": ""}, "poetry run pytest", "poetry install", "poetry.lock pytest.ini"},
		{files{"go.mod": "", "Cargo.toml": "", "Cargo.lock": ""}, "go test ./... && cargo test --workspace", "", "go.mod Cargo.toml"},
		{files{"pom.xml": ""}, "mvn --batch-mode test", "", "pom.xml"},
		{files{"build.gradle.kts": "", "gradlew": ""}, "./gradlew test", "", "build.gradle.kts"},
		{files{"go.mod": "", "Makefile": "check:\nall test: build\n"}, "make test", "", "Makefile go.mod"},
		{files{"Makefile": "test := 1\n.PHONY: test\nunit-test:\ncheck:\r\n"}, "make check", "", "Makefile"},
	} {
		root := t.TempDir()
		for name, text := range c.files {
			if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		p := For(root)
		if p.Gate != c.gate || p.Setup != c.setup || strings.Join(p.Evidence, " ") != c.evidence {
			t.Errorf("%v: got %+v", c.files, p)
		}
		loaded, _, err := configs.Load(configs.Sources{Root: root, Text: []byte(p.YAML())})
		if err != nil || loaded.Gate != p.Gate || loaded.Setup != p.Setup || !cmp.Equal(loaded.Regenerate, p.Regenerate) {
			t.Errorf("read back as %+v, %v:\n%s", loaded, err, p.YAML())
		}
	}
}
