package configs

import (
	"slices"
	"strings"

	"coppice/internal/yamlfile"
)

// Grants lists what the repository's file would widen if it were trusted. A
// line changes whenever what it stands for does.
func Grants(s Sources) ([]string, error) {
	l := newLoader()
	err := l.readFiles(s)
	return l.grants, err
}

// admit reports whether the repository's file may set a value.
func (l *loader) admit(k key, v yamlfile.Value) bool {
	if k.elsewhere != "" {
		v.Errorf("cannot be set in %s; %s", FileName, k.elsewhere)
		return false
	}
	if k.widens == nil || !k.widens(v, k.show(l.settings)) {
		return true
	}
	k.set(newLoader().settings, v) // a mistake is one whether trusted or not
	if k.grants != nil {
		for _, line := range k.grants(v) {
			l.grants = append(l.grants, FileName+": "+k.name+": "+line)
		}
		return l.trusted
	}
	var values []string
	for _, element := range v.List() {
		values = append(values, element.Text())
	}
	l.grants = append(l.grants, FileName+": "+k.name+": "+printable(append([]string{}, values...)))
	return l.trusted
}

func always(v yamlfile.Value, _ string) bool {
	return slices.ContainsFunc(v.List(), func(element yamlfile.Value) bool { return text(element) != "" })
}

func switchesOff(v yamlfile.Value, _ string) bool { return !boolean(v) }

// looserMode counts leaving plan mode as loosening, since that waits for a person.
func looserMode(v yamlfile.Value, below string) bool {
	modes := []string{"plan", "dontAsk", "default", "acceptEdits", "bypassPermissions"}
	mode := permissionMode(v)
	// Once its plan is approved, an agent works in acceptEdits.
	return slices.Index(modes, mode) > slices.Index(modes, below) || mode == "plan" && (below == "dontAsk" || below == "default")
}

func protectsLess(v yamlfile.Value, below string) bool {
	kept := strings.Trim(printable(globs(v)), "[]")
	return slices.ContainsFunc(strings.Split(strings.Trim(below, "[]"), ","), func(quoted string) bool { return !strings.Contains(kept, quoted) })
}

// protectedPaths returns the files through which an agent could loosen its own
// checks, or have code run outside the sandbox.
func protectedPaths() []string {
	return []string{
		".coppice.yaml", ".coppice/**", ".claude/**", ".mcp.json", ".worktreeinclude",
		".githooks/**", ".husky/**", ".pre-commit-config.yaml", "{,.}lefthook*",
	}
}
