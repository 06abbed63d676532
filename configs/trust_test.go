package configs_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/configs"
)

func TestWhatWidensAuthorityNeedsTrust(t *testing.T) {
	t.Parallel()
	defaults, _, _ := configs.Load(configs.Sources{})
	for text, widens := range map[string]bool{
		"permissions: {allow: Bash}": true, "permissions: {deny: Bash}": false, "permissions: {ask: Bash}": false,
		"permission_mode: bypass": true, "permission_mode: default": false, "permission_mode: plan": false,
		"sandbox: {domains: example.com}": true, "sandbox: {writable: /x}": true, "sandbox: {hidden: /x}": false,
		"gate_sandbox: false": true, "protected: []": true, "remote: origin": true, "gate: make": false,
	} {
		sources := configs.Sources{Root: write(t, files{configs.FileName: text})}
		grants, err := configs.Grants(sources)
		untrusted, _, _ := configs.Load(sources)
		sources.Trusted = true
		trusted, _, _ := configs.Load(sources)
		if err != nil || (len(grants) > 0) != widens || cmp.Equal(untrusted, defaults) != widens || cmp.Equal(trusted, defaults) {
			t.Errorf("%s: grants %q, error %v, untrusted it changes: %s", text, grants, err, cmp.Diff(defaults, untrusted))
		}
	}
}
