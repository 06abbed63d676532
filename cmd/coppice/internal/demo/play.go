package demo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"coppice/internal/playback"
)

// maxWait lets the demo go on, and fail in plain sight, if what a turn awaits never happens.
const maxWait = 2 * time.Minute

// part is a playback.Part whose turns can wait for one another, and for the run.
type part struct {
	When  string `yaml:"when"`
	Turns []struct {
		playback.Reply `yaml:",inline"`
		// Cue is seen when the turn is asked for. The reply is held until Await has been seen.
		Cue   string `yaml:"cue"`
		Await string `yaml:"await"`
	} `yaml:"turns"`
}

type play struct {
	parts  []part
	script playback.Script

	mu   sync.Mutex
	seen []string
	news chan struct{} // closed when seen grows
}

func parsePlay(data []byte) (*play, error) {
	p := &play{news: make(chan struct{})}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&p.parts); err != nil {
		return nil, fmt.Errorf("parse the demo's script: %w", err)
	}
	for _, part := range p.parts {
		plain := playback.Part{When: part.When}
		for _, turn := range part.Turns {
			plain.Turns = append(plain.Turns, turn.Reply)
		}
		p.script = append(p.script, plain)
	}
	return p, nil
}

func (p *play) reply(r playback.Request) playback.Reply {
	i := slices.IndexFunc(p.parts, func(part part) bool { return strings.Contains(r.FirstText, part.When) })
	if i >= 0 && r.Turn < len(p.parts[i].Turns) {
		turn := p.parts[i].Turns[r.Turn]
		p.see(turn.Cue)
		p.await(turn.Await)
	}
	return p.script.Reply(r)
}

func (p *play) see(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.seen, text) {
		close(p.news)
		p.seen, p.news = append(p.seen, text), make(chan struct{})
	}
}

func (p *play) await(text string) {
	for timeout := time.After(maxWait); ; {
		p.mu.Lock()
		seen, news := slices.ContainsFunc(p.seen, func(seen string) bool { return strings.Contains(seen, text) }), p.news
		p.mu.Unlock()
		if seen {
			return
		}
		select {
		case <-news:
		case <-timeout:
			return
		}
	}
}
