package sandbox

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var packageTools = []packageTool{
	{name: "go", prefix: "GO", files: []string{".config/go/env"}, quick: true, ask: askGo},
	{name: "npm", prefix: "NPM_CONFIG_", files: []string{".npmrc"}, ask: askNPM},
	{name: "yarn", prefix: "YARN_", files: []string{".yarnrc", ".yarnrc.yml"}, ask: askYarn},
	{name: "pip", prefix: "PIP_", files: []string{".config/pip/pip.conf", ".pip/pip.conf"}, ask: askPip},
}

var webAddress = regexp.MustCompile(`https?://[^\s,|'"\\]+`)

// askGo also puts the user's module cache first among the proxies, so that nothing is downloaded twice.
func askGo(ask asker) (r report) {
	var env struct{ GOPROXY, GOSUMDB, GOMODCACHE, GOENV, GOROOT string }
	if json.Unmarshal([]byte(ask("go", "env", "-json", "GOPROXY", "GOSUMDB", "GOMODCACHE", "GOENV", "GOROOT")), &env) != nil {
		return r
	}
	r.urls = webAddress.FindAllString(env.GOPROXY+" "+env.GOSUMDB, -1)
	if name := strings.FieldsFunc(env.GOSUMDB, func(c rune) bool { return c == '+' || c == ' ' }); len(name) > 0 && name[0] != "off" {
		r.urls = append(r.urls, "https://"+name[0])
	}
	r.readable = []string{env.GOROOT}
	if downloads, ok := realPath(filepath.Join(env.GOMODCACHE, "cache/download")); ok {
		r.readable = append(r.readable, downloads)
		r.env = []string{"GOPROXY=" + (&url.URL{Scheme: "file", Path: downloads}).String() + "," + env.GOPROXY}
	}
	if settings, err := os.ReadFile(env.GOENV); err == nil {
		r.files, r.hidden = map[string]string{"GOENV": string(settings)}, []string{env.GOENV}
	}
	return r
}

func askNPM(ask asker) (r report) {
	var config map[string]json.RawMessage
	if json.Unmarshal([]byte(ask("npm", "config", "list", "--json")), &config) != nil {
		return r
	}
	var npmrc strings.Builder
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := strings.Trim(string(config[key]), `"`)
		switch {
		case key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry"):
			r.urls = append(r.urls, value)
		case value == "null" || !slices.Contains([]string{"cafile", "strict-ssl", "legacy-peer-deps", "ignore-scripts"}, key):
			continue
		}
		npmrc.WriteString(key + "=" + value + "\n")
	}
	r.files = map[string]string{"NPM_CONFIG_USERCONFIG": npmrc.String(), "npm_config_userconfig": npmrc.String()}
	return r
}

func askYarn(ask asker) (r report) {
	r.urls = webAddress.FindAllString(ask("yarn", "config", "get", "registry"), 1)
	if len(r.urls) > 0 {
		r.env = []string{"YARN_NPM_REGISTRY_SERVER=" + r.urls[0]}
	}
	return r
}

// pipDefaults prints pip's own index and the host of its files, which no pip command reports.
const pipDefaults = `from pip._internal.models.index import PyPI as p; print(p.simple_url, "https://" + p.file_storage_domain)`

var pipSetting = regexp.MustCompile(`(?m)^(?:global|install|:env:)\.(index-url|extra-index-url|find-links|trusted-host|cert)='(.*)'$`)

func askPip(ask asker) (r report) {
	settings := map[string]string{}
	for _, found := range pipSetting.FindAllStringSubmatch(ask("python3", "-m", "pip", "config", "list"), -1) {
		if _, set := settings[found[1]]; !set || !strings.HasPrefix(found[0], "global") {
			settings[found[1]] = strings.TrimSpace(strings.ReplaceAll(found[2], `\n`, " "))
		}
	}
	for key, value := range settings {
		r.urls = append(r.urls, webAddress.FindAllString(value, -1)...)
		r.env = append(r.env, "PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))+"="+value)
	}
	if index := settings["index-url"]; index != "" {
		r.env = append(r.env, "UV_INDEX_URL="+index)
	} else {
		r.urls = append(r.urls, webAddress.FindAllString(ask("python3", "-c", pipDefaults), -1)...)
	}
	return r
}
