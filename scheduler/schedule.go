// Package scheduler says when jobs are due: it reads cron expressions in a time
// zone, and decides which slots fire after downtime, a pause or a slow run. It
// reads no clock and starts nothing.
package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/robfig/cron/v3"
)

const (
	maxExpression = 1000
	day           = 24 * time.Hour
	maxDays       = 3660
)

var nicknames = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// Schedule is a series of instants, which are called slots. Parse makes one,
// and it is safe for concurrent use.
type Schedule struct {
	zone *time.Location
	// Exactly one of these is set. The fields are in UTC, which stands in for a wall clock.
	fields *cron.SpecSchedule
	every  time.Duration
}

// Parse reads five fields, a nickname such as @daily, or @every and a duration.
// The zone is an IANA name. An expression that can never fire is an error.
func Parse(expression, zone string) (Schedule, error) {
	location, err := loadZone(zone)
	if err != nil {
		return Schedule{}, err
	}
	s := Schedule{zone: location}
	if err := s.read(strings.Fields(strings.ToLower(expression))); err != nil {
		return Schedule{}, fmt.Errorf("schedule %.80q: %w", expression, err)
	}
	return s, nil
}

func (s *Schedule) read(words []string) (err error) {
	switch text := strings.Join(words, " "); {
	case len(text) > maxExpression:
		return fmt.Errorf("it is longer than %d bytes", maxExpression)
	case strings.HasPrefix(text, "tz=") || strings.HasPrefix(text, "cron_tz="):
		return errors.New("the time zone is not part of the expression; give it with --tz")
	case len(words) > 0 && words[0] == "@every":
		s.every, err = parseInterval(strings.Join(words[1:], ""))
		return err
	case nicknames[text] != "":
		words = strings.Fields(nicknames[text])
	case strings.HasPrefix(text, "@"):
		return errors.New("want @hourly, @daily, @weekly, @monthly, @yearly, or @every and a duration")
	}
	if s.fields, err = parseFields(words); err != nil {
		return err
	}
	if s.nextOnWall(time.Unix(0, 0)).IsZero() {
		return errors.New("it can never fire: none of its months has such a day")
	}
	return nil
}

func parseInterval(text string) (time.Duration, error) {
	switch interval, err := str2duration.ParseDuration(text); {
	case err != nil:
		return 0, errors.New("@every wants a duration such as 90s, 15m, 1h30m or 2d")
	case interval > maxDays*day:
		return 0, fmt.Errorf("the longest interval is %d days", maxDays)
	case interval < time.Second:
		return 0, errors.New("the shortest interval is 1s")
	case interval%time.Second != 0:
		return 0, errors.New("an interval is a whole number of seconds")
	default:
		return interval, nil
	}
}
