package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"coppice/configs"
	"coppice/orchestrator/internal/notice"
	"coppice/orchestrator/internal/protocol"
)

const (
	// gatherFor makes one notice of a run's questions that come together, and none of one that is answered at once.
	gatherFor = time.Second
	// maxPushes bounds what the agents of one run, or one session, send in an hour.
	maxPushes = 20

	noticeSuffix = ".notice"
)

type notices struct {
	gathering map[string]bool // by run
	pushed    map[string]int  // by run or session, in hour
	hour      time.Time
}

func channelsOf(config configs.Config) notice.Channels {
	n := config.Notify
	return notice.Channels{Desktop: n.Desktop, Webhook: n.Webhook, Format: n.Format, Command: n.Command}
}

// notify logs a notice and sends it, without waiting. It is on disk until it has
// been tried, so a crash can repeat it but not lose it. The caller holds the lock.
func (s *Service) notify(n notice.Notice) {
	s.Log.Printf("%s: %q", n.Title, n.Text)
	if !channelsOf(s.config).Any() {
		return
	}
	file := filepath.Join(s.Dir, NewID()+noticeSuffix)
	data, _ := json.Marshal(n) // text always encodes
	if err := writePrivate(file, data); err != nil {
		s.Log.Print(err) // a full disk is no reason to keep silent
	}
	s.dispatch(n, file)
}

// resend sends the notices that an earlier daemon left in these files.
func (s *Service) resend(files []string) {
	for _, file := range files {
		var n notice.Notice
		if data, err := os.ReadFile(file); err == nil && json.Unmarshal(data, &n) == nil {
			s.dispatch(n, file)
		}
	}
}

func (s *Service) dispatch(n notice.Notice, file string) {
	config := s.config
	s.background(func() {
		_, err := s.send(config, n)
		if err != nil {
			s.Log.Print(err)
		}
		if err == nil || s.ctx.Err() == nil {
			_ = os.Remove(file) // at worst it is sent again
		}
	})
}

func (s *Service) send(config configs.Config, n notice.Notice) (reached []string, err error) {
	// A webhook's secret may be among the keys. Their loss is itself worth a notice, so this goes on.
	env, keysErr := s.Place.WithKeys(s.ctx, s.Procs, config.Keys)
	if s.Place.Root != "" {
		n.Title = filepath.Base(s.Place.Root) + ": " + n.Title
	}
	reached, err = notice.Sender{Channels: channelsOf(config), Launcher: s.Procs, Dir: s.Place.Root, Env: env}.Send(s.ctx, n)
	if err != nil {
		err = errors.Join(err, keysErr)
	}
	return reached, err
}

func (s *Service) personWanted(news protocol.PersonWanted) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !channelsOf(s.config).Any():
	case news.Blocked != "":
		s.notify(notice.Notice{Event: "waiting", Title: "A landing of run " + news.Run + " waits", Text: news.Blocked, Run: news.Run})
	case !s.notices.gathering[news.Run]:
		s.notices.gathering[news.Run] = true
		time.AfterFunc(gatherFor, func() { s.tellInbox(news.Run) })
	}
}

func (s *Service) tellInbox(run string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.notices.gathering, run)
	inbox, _ := protocol.Inbox.Call(s.ctx, s.Bus, protocol.None{}) // it fails only when the daemon ends
	if inbox = slices.DeleteFunc(inbox, func(entry protocol.InboxEntry) bool { return entry.Run != run }); len(inbox) == 0 {
		return
	}
	newest := inbox[len(inbox)-1]
	n := notice.Notice{
		Event: "waiting", Run: run, Title: fmt.Sprintf("Run %s waits for you; `coppice inbox` has %d from it", run, len(inbox)),
		Text: fmt.Sprintf("%s %s, from %s: %s", newest.Ask.Kind, protocol.AskID(run, newest.Index), newest.Agents[0], newest.Ask.Text),
	}
	for _, j := range s.byID {
		if j.firing != nil && j.firing.Run == run {
			n.Job = j.Name
		}
	}
	s.notify(n)
}

func (s *Service) push(_ context.Context, request protocol.PushRequest) ([]string, error) {
	config, err := locked(s, func() (configs.Config, error) {
		if hour := time.Now().Truncate(time.Hour); !hour.Equal(s.notices.hour) {
			s.notices.hour = hour
			clear(s.notices.pushed)
		}
		sender := request.Run
		if sender == "" {
			sender = request.From
		}
		if s.notices.pushed[sender]++; s.notices.pushed[sender] > maxPushes {
			return s.config, refuse("the limit of %d notifications an hour is reached; put this in your last message", maxPushes)
		}
		return s.config, nil
	})
	if err != nil || !channelsOf(config).Any() {
		return nil, err
	}
	reached, err := s.send(config, notice.Notice{Event: "message", Title: "From " + request.From, Text: request.Text, Run: request.Run})
	if err != nil {
		s.Log.Print(err) // a command's output may hold secrets, so the model gets none of it
		if len(reached) == 0 {
			return nil, errors.New("the notification could not be sent; the daemon's log says why")
		}
	}
	return reached, nil
}
