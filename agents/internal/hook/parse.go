package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/jsonfile"
	"coppice/internal/lazy"
)

// Source says where hooks were written.
type Source struct {
	// Name appears in warnings and trust lines, such as ".claude/settings.json".
	Name string
	// Root is the user's checkout, and CLAUDE_PROJECT_DIR.
	Root string
	// PluginRoot is CLAUDE_PLUGIN_ROOT, for a plugin's hooks.
	PluginRoot string
	// Agent marks an agent type's frontmatter, where Stop also means SubagentStop.
	Agent bool
	// Tools are the built-in tools' names, for warning of matchers that fit none.
	Tools []string
}

// Set is handlers in the order written. Sets add up by appending.
type Set []Handler

// Handler is one command or URL, for one event.
type Handler struct {
	event   Event
	matcher matcher
	source  Source
	spec    spec
}

// spec is a handler as written.
type spec struct {
	Type           string            `json:"type"`
	Command        string            `json:"command"`
	Args           []string          `json:"args"`
	Shell          string            `json:"shell"`
	URL            string            `json:"url"`
	Headers        map[string]string `json:"headers"`
	AllowedEnvVars []string          `json:"allowedEnvVars"`
	Timeout        float64           `json:"timeout"`
	If             string            `json:"if"`
	Async          bool              `json:"async"`
	AsyncRewake    bool              `json:"asyncRewake"`
	OnFailure      string            `json:"onFailure"`
}

// Parse reads the value of a "hooks" key, or a whole hooks.json, which wraps
// one. Whatever cannot be used is left out, with a warning.
func Parse(raw []byte, source Source) (set Set, warnings []string) {
	text := strings.TrimSpace(strings.TrimPrefix(string(raw), "\ufeff"))
	if text == "" {
		return nil, nil
	}
	p := parser{source: source}
	var byEvent map[Event]json.RawMessage
	if err := jsonfile.Decode([]byte(text), &byEvent); err != nil {
		p.warn("hooks must be an object with a list for each event: " + err.Error())
	}
	if wrapped, ok := byEvent["hooks"]; ok {
		return Parse(wrapped, source)
	}
	for _, event := range slices.Sorted(maps.Keys(byEvent)) {
		p.event(event, byEvent[event])
	}
	return p.set, p.warnings
}

// sessionHook brings mail to users' own sessions. Agents get theirs without it, so it neither runs nor needs trust.
var sessionHook = lazy.Regexp(`^(\S*/)?coppice hook$`)

type parser struct {
	source   Source
	set      Set
	warnings []string
}

func (p *parser) warn(text string) { p.warnings = append(p.warnings, p.source.Name+": "+text) }

func (p *parser) event(event Event, raw json.RawMessage) {
	if err := event.check(); err != nil {
		p.warn("hooks skipped: " + err.Error())
		return
	}
	var groups []json.RawMessage
	if json.Unmarshal(raw, &groups) != nil {
		p.warn(fmt.Sprintf("%s hooks skipped: expected a list", event))
	}
	for _, group := range groups {
		if err := p.group(event, group); err != nil {
			p.warn(fmt.Sprintf("%s hooks skipped: %v", event, err))
		}
	}
}

func (p *parser) group(event Event, raw json.RawMessage) error {
	var group struct {
		Matcher string            `json:"matcher"`
		Hooks   []json.RawMessage `json:"hooks"`
	}
	if json.Unmarshal(raw, &group) != nil || group.Hooks == nil {
		return errors.New(`expected {"matcher": "…", "hooks": […]}`)
	}
	m, err := newMatcher(group.Matcher, events[event])
	if err != nil {
		return err
	}
	if why := m.futile(events[event], p.source.Tools); why != "" {
		p.warn(fmt.Sprintf("the %s matcher %q cannot match: %s", event, m.text, why))
	}
	for _, raw := range group.Hooks {
		h := Handler{event: event, matcher: m, source: p.source}
		if err := cmp.Or(jsonfile.Decode(raw, &h.spec), h.spec.check(event)); err != nil {
			p.warn(fmt.Sprintf("%s hook skipped: %v", event, err))
			continue
		}
		if sessionHook().MatchString(strings.Join(append([]string{h.spec.Command}, h.spec.Args...), " ")) {
			continue
		}
		if h.spec.AsyncRewake {
			p.warn(fmt.Sprintf("%s hook: asyncRewake is taken as async, and wakes nobody", event))
		}
		p.set = append(p.set, h)
	}
	return nil
}

func (s *spec) check(event Event) error {
	switch {
	case s.Type != "command" && s.Type != "http":
		return fmt.Errorf("the type %q is not supported; use command or http", s.Type)
	case s.Type == "command" && strings.TrimSpace(s.Command) == "":
		return errors.New("it has no command")
	case s.Type == "http" && !isWebURL(s.URL):
		return errors.New("its url must start with http:// or https://")
	case !slices.Contains([]string{"", "sh", "bash"}, s.Shell):
		return fmt.Errorf("the shell %q is not supported; use sh or bash", s.Shell)
	case !slices.Contains([]string{"", "continue", "block"}, s.OnFailure):
		return fmt.Errorf("onFailure is %q; use continue or block", s.OnFailure)
	case s.Timeout < 0:
		return errors.New("its timeout is negative")
	case s.If != "" && !events[event].call:
		return errors.New(`"if" applies only to tool calls`)
	}
	return nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (h Handler) timeout() time.Duration {
	const longest = 365 * 24 * 60 * 60 // keeps the conversion from overflowing
	return cmp.Or(time.Duration(min(h.spec.Timeout, longest)*float64(time.Second)), events[h.event].timeout, defaultTimeout)
}

func (h Handler) handles(event Event) bool {
	return h.event == event || h.source.Agent && h.event == Stop && event == SubagentStop
}
