package scheduler

import (
	"strings"
	"testing"
	"time"
)

func mustParse(t testing.TB, expression, zone string) Schedule {
	t.Helper()
	s, err := Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func at(t testing.TB, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestNext(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, expression, zone, times string }{
		{"skipped time", "30 2 * * *", "America/New_York", "2026-03-07T12:00:00Z 2026-03-08T03:00:00-04:00 2026-03-09T02:30:00-04:00"},
		{"skipped times fire once", "0,30 2,3 * * *", "America/New_York", "2026-03-07T12:00:00Z 2026-03-08T03:00:00-04:00 2026-03-08T03:30:00-04:00"},
		{"skipped midnight", "@daily", "America/Santiago", "2026-09-05T12:00:00Z 2026-09-06T01:00:00-03:00 2026-09-07T00:00:00-03:00"},
		{"repeated time", "30 1 * * *", "America/New_York", "2026-10-31T12:00:00Z 2026-11-01T01:30:00-04:00 2026-11-02T01:30:00-05:00"},
		{"from within the repeat", "30 1 * * *", "America/New_York", "2026-11-01T01:10:00-05:00 2026-11-02T01:30:00-05:00"},
		{"hourly in autumn", "30 * * * *", "America/New_York", "2026-11-01T01:00:00-04:00 2026-11-01T01:30:00-04:00 2026-11-01T01:30:00-05:00"},
		{"hourly in spring", "30 * * * *", "America/New_York", "2026-03-08T01:30:00-05:00 2026-03-08T03:30:00-04:00"},
		{"skipped day", "0 0 1 * *", "Pacific/Apia", "2011-12-15T00:00:00Z 2012-01-01T00:00:00+14:00"},
		{"leap days", "0 0 29 2 *", "Europe/Paris", "2096-03-01T00:00:00Z 2104-02-29T00:00:00+01:00"},
		{"end of a leap year", "0 12 * * *", "Europe/Paris", "2040-12-30T12:00:00Z 2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		{"Sunday as 7", "0 0 * * 6-7", "UTC", "2026-01-01T00:00:00Z 2026-01-03T00:00:00Z 2026-01-04T00:00:00Z 2026-01-10T00:00:00Z"},
		{"names and spaces", " 0\t0  * JAN Sat-SUN\n", "UTC", "2026-01-01T00:00:00Z 2026-01-03T00:00:00Z 2026-01-04T00:00:00Z"},
		{"either day field", "0 0 13 * 5", "UTC", "2026-01-08T00:00:00Z 2026-01-09T00:00:00Z 2026-01-13T00:00:00Z"},
		{"elapsed days", "@EVERY 1d 12h", "Europe/Paris", "2026-03-28T00:00:00.5+01:00 2026-03-29T13:00:00+02:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, times := mustParse(t, c.expression, c.zone), strings.Fields(c.times)
			for i, want := range times[1:] {
				if got := s.Next(at(t, times[i])).Format(time.RFC3339); got != want {
					t.Errorf("after %s: got %s, want %s", times[i], got, want)
				}
			}
		})
	}
}

var refused = map[string]string{
	"": "five fields", "* * * * * *": "no field for seconds", ", * * * *": `minute: ""`, "60 * * * *": "0 to 59",
	"0 0 30 2 *": "never fire", "0 0 31 4,6 *": "never fire", "0 0 L * *": "day of month", "0 0 * * 1#2": "day of week",
	"*/0 * * * *": "step 0", "*/90 * * * *": "use @every", "0 22-2 * * *": "backwards", "0 0 * * 8": "0 to 7",
	"CRON_TZ=UTC": "--tz", "TZ=": "--tz", "@reboot": "want @hourly", "@daily 1": "want @hourly",
	"@every": "a duration", "@every 0s": "shortest", "@every -5m": "shortest", "@every 1500ms": "whole number",
	"@every 1d-1h": "a duration", "@every nand": "a duration", "@every 99999999999d": "a duration", "@every 3661d": "longest",
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	for expression, want := range refused {
		if _, err := Parse(expression, "UTC"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", expression, err, want)
		}
	}
	for _, zone := range []string{"", "Local", "Mars/Olympus", "../zoneinfo/UTC", "Europe"} {
		if _, err := Parse("@daily", zone); err == nil {
			t.Errorf("zone %q was accepted", zone)
		}
	}
}

func FuzzParse(f *testing.F) {
	for expression := range refused {
		f.Add(expression, int32(0))
	}
	f.Add("*/7 1-5/2 29 feb 7", int32(1_800_000_000))
	f.Fuzz(func(t *testing.T, expression string, seconds int32) {
		s, err := Parse(expression, "Australia/Lord_Howe")
		if from := time.Unix(int64(seconds), 0); err == nil && (!s.Next(from).After(from) || s.Words() == "") {
			t.Errorf("%q (%s) follows %v with %v", expression, s.Words(), from, s.Next(from))
		}
	})
}

func TestWords(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"@daily":             "at 00:00 every day",
		"@hourly":            "every hour at minute 0",
		"* * * * *":          "every minute",
		"*/15 9-17 * * 1-5":  "every 15 minutes of hours 9 to 17 on Monday to Friday",
		"*/45 * * * *":       "every hour at minutes 0 and 45",
		"5 */2 * * *":        "every 2 hours at minute 5",
		"0 8-18 * * 6,7":     "at minute 0 of hours 8 to 18 on Saturday and Sunday",
		"30 6,18 13 1,7 fri": "at 06:30 and 18:30 on day 13 of the month and also on Friday in January and July",
		"@every 1s":          "every second",
		"@every 1.5d":        "every 1 day and 12 hours",
	} {
		if got := mustParse(t, expression, "UTC").Words(); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestLocalZone(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{"Asia/Tokyo": "Asia/Tokyo", ":Asia/Tokyo": "Asia/Tokyo", ":/none/zoneinfo/Asia/Tokyo": "Asia/Tokyo", "XYZ-3": ""} {
		if got, err := LocalZone([]string{"TZ=" + value}); got != want || (err != nil) != (want == "") {
			t.Errorf("TZ=%s: got %q, %v", value, got, err)
		}
	}
}
