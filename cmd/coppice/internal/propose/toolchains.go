package propose

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"coppice/configs"
)

// project is a repository's root. Each toolchain's method returns the zero
// Proposal if the project does not use it.
type project string

// first returns the first of names that exists, or "".
func (p project) first(names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(string(p), name)); err == nil {
			return name
		}
	}
	return ""
}

// read returns "" for a file that cannot be read, which is evidence of nothing.
func (p project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(string(p), name))
	return string(data)
}

func rebuild(lockfile, run string) []configs.Regenerate {
	return []configs.Regenerate{{Paths: []string{lockfile}, Run: run}}
}

func (p project) golang() Proposal {
	switch manifest := p.first("go.work", "go.mod"); manifest {
	case "go.work":
		return Proposal{Gate: "go list -m -f '{{.Path}}/...' | xargs go test", Evidence: []string{manifest}}
	case "go.mod":
		tidy := configs.Regenerate{Paths: []string{"go.mod", "go.sum"}, Run: "rm -f go.sum && go mod tidy"}
		return Proposal{Gate: "go test ./...", Regenerate: []configs.Regenerate{tidy}, Evidence: []string{manifest}}
	}
	return Proposal{}
}

type nodeManager struct{ lockfile, install, relock, test string }

func (p project) nodeManager() nodeManager {
	switch lockfile := p.first("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "npm-shrinkwrap.json", "package-lock.json"); lockfile {
	case "":
		return nodeManager{install: "npm install --no-package-lock", test: "npm test"}
	case "pnpm-lock.yaml":
		return nodeManager{lockfile, "pnpm install --frozen-lockfile", "pnpm install --lockfile-only --no-frozen-lockfile", "pnpm test"}
	case "yarn.lock":
		if strings.Contains(p.read(lockfile), "__metadata:") { // Yarn 2 and later
			return nodeManager{lockfile, "yarn install --immutable", "yarn install --mode=update-lockfile", "yarn test"}
		}
		return nodeManager{lockfile, "yarn install --frozen-lockfile", "yarn install --ignore-scripts", "yarn test"}
	case "bun.lock", "bun.lockb":
		return nodeManager{lockfile, "bun install --frozen-lockfile", "bun install --ignore-scripts", "bun run test"}
	default:
		return nodeManager{lockfile, "npm ci", "npm install --package-lock-only --ignore-scripts", "npm test"}
	}
}

func (p project) node() Proposal {
	var manifest struct{ Scripts struct{ Test string } }
	if json.Unmarshal([]byte(strings.TrimPrefix(p.read("package.json"), "\uFEFF")), &manifest) != nil {
		return Proposal{}
	}
	manager := p.nodeManager()
	found := Proposal{Setup: manager.install, Evidence: []string{"package.json"}}
	if manager.lockfile != "" {
		found.Regenerate = rebuild(manager.lockfile, manager.relock)
		found.Evidence = append(found.Evidence, manager.lockfile)
	}
	// `npm init` writes a script that only complains.
	if test := manifest.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		found.Gate = manager.test
	}
	return found
}

func (p project) python() Proposal {
	var found Proposal
	pytest := "python3 -m pytest"
	switch lockfile := p.first("uv.lock", "poetry.lock"); lockfile {
	case "uv.lock":
		pytest = "uv run pytest"
		found = Proposal{Setup: "uv sync --locked", Regenerate: rebuild(lockfile, "uv lock"), Evidence: []string{lockfile}}
	case "poetry.lock": // before Poetry 2, `poetry lock` would upgrade everything
		pytest = "poetry run pytest"
		found = Proposal{Setup: "poetry install", Evidence: []string{lockfile}}
	}
	if sign := cmp.Or(p.first("pytest.ini", "conftest.py", "tests/conftest.py"), p.mentionOfPytest()); sign != "" {
		found.Gate, found.Evidence = pytest, append(found.Evidence, sign)
	}
	return found
}

func (p project) mentionOfPytest() string {
	for _, name := range []string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"} {
		if strings.Contains(p.read(name), "pytest") {
			return name
		}
	}
	return ""
}

func (p project) rust() Proposal {
	if p.first("Cargo.toml") == "" {
		return Proposal{}
	}
	found := Proposal{Gate: "cargo test --workspace", Evidence: []string{"Cargo.toml"}}
	if p.first("Cargo.lock") != "" {
		found.Regenerate = rebuild("Cargo.lock", "cargo update --workspace")
	}
	return found
}

func (p project) java() Proposal {
	tool := func(wrapper, installed string) string {
		if p.first(wrapper) != "" {
			return "./" + wrapper
		}
		return installed
	}
	switch manifest := p.first("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"); manifest {
	case "":
		return Proposal{}
	case "pom.xml":
		return Proposal{Gate: tool("mvnw", "mvn") + " --batch-mode test", Evidence: []string{manifest}}
	default:
		return Proposal{Gate: tool("gradlew", "gradle") + " test", Evidence: []string{manifest}}
	}
}

// makeRule captures a rule's targets, and does not match "test := 1".
var makeRule = regexp.MustCompile(`(?m)^([\w][\w ./-]*)::?(?:[^:=]|$)`)

func (p project) makefile() Proposal {
	// Listed, not opened by name, so that the evidence is spelled right where case is ignored.
	entries, _ := os.ReadDir(string(p))
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name }) {
			continue
		}
		var targets []string
		for _, rule := range makeRule.FindAllStringSubmatch(p.read(name), -1) {
			targets = append(targets, strings.Fields(rule[1])...)
		}
		for _, target := range []string{"test", "check"} {
			if slices.Contains(targets, target) {
				return Proposal{Gate: "make " + target, Evidence: []string{name}}
			}
		}
		break // make reads only the first
	}
	return Proposal{}
}
