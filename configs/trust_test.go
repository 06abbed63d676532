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
		"budget_usd: 5": false, "budget_usd: 50": true, "models: {a: {context: 4096}}": false, "models: {a: {price: {input: 0, output: 0}}}": true,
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

func TestAnUntrustedFileUndoesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ user, repository string }{
		{"keys: {file: /keys}", `keys: {file: ""}`},
		{"nats: {url: nats://a, credentials: /c}\nproject: p", `nats: {url: []}`},
		{"notify: {command: mail}", `notify: {command: " "}`},
		{"remote: origin", `remote: ""`},
		{"budget_usd: 5", "budget_usd: 6"},
		{"budget_usd: 5", "budget_usd: 0"},
		{"permission_mode: default", "permission_mode: plan"},
		{`protected: ["{a,b}"]`, `protected: ["{ab}"]`},
	} {
		root := write(t, files{userFile: c.user, configs.FileName: c.repository})
		env := []string{"HOME=" + root + "/home"}
		want, _, _ := configs.Load(configs.Sources{Env: env})
		got, _, err := configs.Load(configs.Sources{Root: root, Env: env})
		grants, _ := configs.Grants(configs.Sources{Root: root, Env: env})
		if diff := cmp.Diff(want, got); err != nil || diff != "" || len(grants) != 1 {
			t.Errorf("%s: grants %q, error %v, diff %s", c.repository, grants, err, diff)
		}
	}
}

func TestASecretStaysHiddenWhenAnotherTakesItsPlace(t *testing.T) {
	t.Parallel()
	got, _, err := load(t, files{userFile: "keys: {file: /mine}", configs.FileName: "keys: {file: /ours}"})
	if want := []string{"/mine", "/ours"}; err != nil || !cmp.Equal(got.Sandbox.Hidden, want) {
		t.Errorf("hidden are %q, error %v", got.Sandbox.Hidden, err)
	}
}
