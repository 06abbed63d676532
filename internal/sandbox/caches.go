package sandbox

import (
	"errors"
	"os"
	"path/filepath"
)

// cacheVariables sends each tool to a folder of its own below Policy.Caches.
var cacheVariables = map[string]string{
	"XDG_CACHE_HOME": "xdg",
	"GOCACHE":        "go-build", "GOMODCACHE": "go/pkg/mod", "GOPATH": "go", "GOLANGCI_LINT_CACHE": "golangci-lint",
	"npm_config_cache": "npm", "NPM_CONFIG_CACHE": "npm",
	"PNPM_HOME": "pnpm", "YARN_CACHE_FOLDER": "yarn", "YARN_GLOBAL_FOLDER": "yarn-global",
	"BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno",
	"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "POETRY_CACHE_DIR": "poetry", "PRE_COMMIT_HOME": "pre-commit",
	"CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle", "CCACHE_DIR": "ccache", "ZIG_GLOBAL_CACHE_DIR": "zig",
	"COMPOSER_CACHE_DIR": "composer", "NUGET_PACKAGES": "nuget", "BUNDLE_USER_CACHE": "bundler",
}

// downloadedPrograms are kept in the user's cache folder, where their tools would no longer look.
var downloadedPrograms = map[string]string{
	"PLAYWRIGHT_BROWSERS_PATH": "ms-playwright", "CYPRESS_CACHE_FOLDER": "Cypress", "COREPACK_HOME": "node/corepack",
}

// furnish makes the box's folders and its tools' settings, and returns the variables that name them.
func furnish(p Policy, tools report) (env []string, err error) {
	err = errors.Join(os.MkdirAll(p.Dir, 0o700), os.MkdirAll(p.Caches, 0o700))
	for name, folder := range cacheVariables {
		env = append(env, name+"="+filepath.Join(p.Caches, folder))
	}
	for name, folder := range downloadedPrograms {
		if dir, ok := realPath(xdgDir(p.Env, name, filepath.Join(".cache", folder))); ok {
			env = append(env, name+"="+dir)
		}
	}
	for name, content := range tools.files {
		file := filepath.Join(p.Dir, name)
		err = errors.Join(err, os.WriteFile(file, []byte(WithoutLogins(content)), 0o600))
		env = append(env, name+"="+file)
	}
	for _, variable := range tools.env {
		env = append(env, WithoutLogins(variable))
	}
	return env, err
}
