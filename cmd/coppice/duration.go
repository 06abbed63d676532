package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

const day = 24 * time.Hour

// duration is a flag's value. Unlike pflag's it takes days, and nothing negative.
type duration struct{ time.Duration }

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	switch {
	case d.Duration == 0: // so that help shows no default
		return ""
	case d.Duration%day == 0:
		return fmt.Sprintf("%dd", d.Duration/day)
	}
	return d.Duration.String()
}

func (d *duration) Set(text string) (err error) {
	if d.Duration, err = str2duration.ParseDuration(text); err != nil || d.Duration < 0 {
		return errors.New("want a duration such as 90s, 30m, 2h or 7d")
	}
	return nil
}
