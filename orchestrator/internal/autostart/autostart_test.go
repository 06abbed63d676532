package autostart

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

func serviceIn(home, system string) Service {
	return Service{
		OS: system, Repository: "/repo", Log: "/repo/log", Launcher: proc.NewGroup(home), Env: []string{"HOME=" + home, "PATH=" + home},
		Args: []string{"/bin/coppice", "serve", "-C", `/a "b" & 5% $c`}, Variables: []string{"PATH=/x y:$z"},
	}
}

func TestInstallAndUninstall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ system, manager, text, calls string }{
		{
			"linux", "systemctl", `ExecStart="/bin/coppice" "serve" "-C" "/a \"b\" & 5%% $$c"` + "\n" + `Environment="PATH=/x y:$z"`,
			`^--user daemon-reload\n--user enable --now coppice-\w+.service\n--user disable --now coppice-\w+.service\n$`,
		},
		{"darwin", "launchctl", "<string>/a &#34;b&#34; &amp; 5% $c</string>", `^bootstrap gui/\d+ .*/LaunchAgents/coppice.\w+.plist\nbootout gui/\d+/coppice.\w+\n$`},
	} {
		t.Run(c.system, func(t *testing.T) {
			home := t.TempDir()
			gittest.WriteProgram(t, filepath.Join(home, c.manager), "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\n")
			s := serviceIn(home, c.system)
			if err := s.Install(t.Context()); err != nil {
				t.Fatal(err)
			}
			if text, _ := os.ReadFile(s.Path()); !strings.Contains(string(text), c.text) {
				t.Errorf("the file lacks %s:\n%s", c.text, text)
			}
			if err := errors.Join(s.Uninstall(t.Context()), s.Uninstall(t.Context())); err != nil || s.Installed() {
				t.Errorf("still installed: %v", err)
			}
			if calls, _ := os.ReadFile(filepath.Join(home, "calls")); !regexp.MustCompile(c.calls).Match(calls) {
				t.Errorf("calls:\n%s", calls)
			}
		})
	}
}

func TestInstallWithoutAManager(t *testing.T) {
	t.Parallel()
	s := serviceIn(t.TempDir(), "linux")
	if err := s.Install(t.Context()); !errors.Is(err, ErrInactive) || !s.Installed() {
		t.Errorf("got %v", err)
	}
}
