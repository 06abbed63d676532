package configs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/configs"
)

func TestModelsAddUpAndKeepTheirSpelling(t *testing.T) {
	t.Parallel()
	got, _, err := load(t, files{
		userFile: "providers:\n  local: {url: 'http://localhost:8080/v1', key_variable: none}\n",
		configs.FileName: "providers: {Hub.1: {url: 'https://example.com', api: responses, key_variable: HUB}}\n" +
			"aliases: {<<: {haiku: local/Qwen2.5}}\nmodels:\n  local/Qwen2.5: {context: 8192, price: {input: 1, output: 2, cache_read: 0}}\n",
	})
	want := configs.Config{
		Providers: []configs.Provider{
			{Name: "local", URL: "http://localhost:8080/v1", API: "chat"}, {Name: "Hub.1", URL: "https://example.com", API: "responses", KeyVariable: "HUB"},
		},
		Aliases: []configs.Alias{{Name: "haiku", Model: "local/Qwen2.5"}},
		Models:  []configs.ModelSpec{{Name: "local/Qwen2.5", Context: 8192, Price: &configs.Price{Input: 1, Output: 2, CacheWrite: 1}}},
	}
	if diff := cmp.Diff(want, configs.Config{Providers: got.Providers, Aliases: got.Aliases, Models: got.Models}); err != nil || diff != "" {
		t.Errorf("error %v, diff %s", err, diff)
	}
}

func TestMistakesInModels(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"providers: [a]":                                              "name: value",
		"providers: {a: {api: chat}}":                                 "needs url",
		"providers: {a: {url: 'localhost:80'}}":                       "http or https",
		"providers: {a: {url: 'http://me:hush@h'}}":                   "no login",
		"providers: {a: {url: 'http://h', key_variable: sk-hush}}":    "not the key itself",
		"providers: {a/b: {url: 'http://h'}}":                         "only letters",
		"providers: {a: {url: 'http://h'}, a: {url: 'http://other'}}": "duplicate",
		"aliases: {a: }":                                              ":1",
		"models: {a/b: {contxt: 1}}":                                  `did you mean "context"`,
		"models: {a/b: {price: {input: 1}}}":                          "needs output",
		"models: {a/b: {context: 2000, max_output: 3000}}":            "to 2000",
		"aliases: &a {<<: *a}":                                        configs.FileName,
	} {
		_, _, err := load(t, files{configs.FileName: text})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestProvidersAndPricesNeedTrust(t *testing.T) {
	t.Parallel()
	for text, needed := range map[string]bool{
		"providers: {anthropic: {url: 'http://h'}}":        true,
		"models: {sonnet: {price: {input: 0, output: 0}}}": true,
		"models: {sonnet: {context: 9000}}":                false,
	} {
		sources := configs.Sources{Root: write(t, files{configs.FileName: text})}
		config, _, err := configs.Load(sources)
		grants, _ := configs.Grants(sources)
		if applied := len(config.Providers)+len(config.Models) > 0; err != nil || applied == needed || (len(grants) == 1) != needed {
			t.Errorf("%s: applied %t, grants %q, %v", text, applied, grants, err)
		}
	}
}
