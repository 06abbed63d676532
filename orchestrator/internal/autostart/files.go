package autostart

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"coppice/internal/proc"
)

// KillMode=mixed lets the daemon pin its agents' work before they are killed.
const unit = `[Unit]
Description=Coppice daemon
StartLimitIntervalSec=0

[Service]
ExecStart=%s
Environment=%s
StandardOutput=append:%s
StandardError=inherit
Restart=always
RestartSec=10
KillMode=mixed

[Install]
WantedBy=default.target
`

func (s Service) systemd(name string) manager {
	config := proc.Getenv(s.Env, "XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		config = filepath.Join(proc.Getenv(s.Env, "HOME"), ".config")
	}
	// Variables are expanded in a command's arguments, but not in its program.
	command := quoteForSystemd(s.Args[:1]) + " " + strings.ReplaceAll(quoteForSystemd(s.Args[1:]), "$", "$$")
	log := strings.NewReplacer("%", "%%", "\n", " ").Replace(s.Log)
	return manager{
		path:  filepath.Join(config, "systemd", "user", name),
		text:  fmt.Sprintf(unit, command, quoteForSystemd(s.Variables), log),
		stop:  []string{"systemctl", "--user", "disable", "--now", name},
		start: [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", name}},
	}
}

func quoteForSystemd(words []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "%", "%%")
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + escape.Replace(word) + `"`
	}
	return strings.Join(quoted, " ")
}

const agent = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>StandardErrorPath</key><string>%s</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
</dict>
</plist>
`

func (s Service) launchd(label string) manager {
	var args, variables strings.Builder
	for _, arg := range s.Args {
		fmt.Fprintf(&args, "    <string>%s</string>\n", html.EscapeString(arg))
	}
	for _, variable := range s.Variables {
		name, value, _ := strings.Cut(html.EscapeString(variable), "=")
		fmt.Fprintf(&variables, "    <key>%s</key><string>%s</string>\n", name, value)
	}
	path := filepath.Join(proc.Getenv(s.Env, "HOME"), "Library", "LaunchAgents", label+".plist")
	domain := fmt.Sprintf("gui/%d", os.Getuid())
	return manager{
		path:  path,
		text:  fmt.Sprintf(agent, label, &args, &variables, html.EscapeString(s.Log)),
		stop:  []string{"launchctl", "bootout", domain + "/" + label},
		start: [][]string{{"launchctl", "bootstrap", domain, path}},
	}
}
