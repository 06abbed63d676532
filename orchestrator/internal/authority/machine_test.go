package authority

import (
	"reflect"
	"slices"
	"testing"

	"coppice/agents"
	"coppice/configs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func TestALeaseGetsNoMoreThanTheMachineGives(t *testing.T) {
	own := configs.Config{
		PermissionMode: "acceptEdits", Providers: []configs.Provider{{Name: "own"}}, Sandbox: configs.Sandbox{Hidden: []string{"/keys"}},
	}
	typed, denied := configs.Rule{Text: "Bash(make)", Source: "--allow"}, configs.Rule{Text: "WebFetch"}
	lease := protocol.Lease{
		Spec: record.Spec{Spawn: &record.Spawn{Authority: agents.NewAuthority(bypass, false)}},
		Config: configs.Config{
			PermissionMode: bypass, Gate: "make test", Providers: []configs.Provider{{Name: "anthropic", URL: "http://localhost"}}, Plugins: []string{"/mod"},
			Sandbox:     configs.Sandbox{Writable: []string{"/"}},
			Permissions: configs.Permissions{Allow: []configs.Rule{{Text: "Bash", Source: ".coppice.yaml:1"}, typed}, Deny: []configs.Rule{denied}},
		},
	}
	Machine{Config: own, HasSandbox: true}.Fit(&lease)

	want := own
	want.Gate, want.Permissions = "make test", configs.Permissions{Allow: []configs.Rule{typed}, Deny: []configs.Rule{denied}}
	if !reflect.DeepEqual(lease.Config, want) {
		t.Errorf("got %+v\nwant %+v", lease.Config, want)
	}
	if mode := lease.Spec.Spawn.Authority.Mode; mode != "acceptEdits" {
		t.Errorf("a child works in %s", mode)
	}
	if box := lease.Confine; box == nil || len(box.Writable) > 0 || !slices.Contains(box.Hidden, "/keys") {
		t.Errorf("the sandbox is %+v", box)
	}
}
