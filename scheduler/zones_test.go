package scheduler

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/internal/proc"
)

// allZones gives one name for each set of rules.
func allZones(t *testing.T) (names []string) {
	t.Helper()
	var root strings.Builder // a test that was built with -trimpath does not know it
	if err := proc.Run(t.Context(), proc.NewGroup(t.Name()), proc.Command{Args: []string{"go", "env", "GOROOT"}, Env: os.Environ(), Stdout: &root}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(root.String()), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	seen := map[uint32]bool{}
	for _, file := range archive.File {
		if !seen[file.CRC32] {
			seen[file.CRC32], names = true, append(names, file.Name)
		}
	}
	if len(names) < 300 {
		t.Fatalf("only %d zones", len(names))
	}
	return names
}

// reference is a schedule that shares no code with the real one. A nil list is a star.
type reference struct{ minutes, hours, days, weekdays []int }

func randomReference(random *rand.Rand, around time.Time) reference {
	r := reference{minutes: []int{random.IntN(4) * 15, random.IntN(60)}[:1+random.IntN(2)]}
	if random.IntN(4) > 0 {
		r.hours = []int{(around.Hour() + 23 + random.IntN(3)) % 24, random.IntN(24)}[:1+random.IntN(2)]
	}
	if random.IntN(4) == 0 {
		r.days = []int{around.Day(), 1 + random.IntN(31)}
	}
	if random.IntN(4) == 0 {
		r.weekdays = []int{int(around.Weekday()), random.IntN(8)}
	}
	return r
}

func (r reference) String() string {
	field := func(values []int) string {
		if values == nil {
			return "*"
		}
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",")
	}
	return strings.Join([]string{field(r.minutes), field(r.hours), field(r.days), "*", field(r.weekdays)}, " ")
}

// matches takes a clock's reading, in minutes since 1970.
func (r reference) matches(reading int) bool {
	if !slices.Contains(r.minutes, reading%60) || r.hours != nil && !slices.Contains(r.hours, reading/60%24) {
		return false
	}
	wall := time.Unix(int64(reading)*60, 0).UTC()
	return r.days == nil && r.weekdays == nil || slices.Contains(r.days, wall.Day()) ||
		slices.ContainsFunc(r.weekdays, func(weekday int) bool { return weekday%7 == int(wall.Weekday()) })
}

// slots watches the clock minute by minute.
func (r reference) slots(from, until time.Time) (slots []time.Time) {
	read := func(t time.Time) int {
		_, offset := t.Zone()
		return (int(t.Unix()) + offset) / 60
	}
	reached := read(from)
	for t := from.Add(time.Minute); t.Before(until); t = t.Add(time.Minute) {
		fires, reading := false, read(t)
		for reached < reading {
			reached++
			fires = fires || r.matches(reached)
		}
		if r.hours == nil {
			fires = r.matches(reading)
		}
		if fires {
			slots = append(slots, t)
		}
	}
	return slots
}

// clockChanges returns a zone's largest change since 1980, two others, and two ordinary moments.
func clockChanges(random *rand.Rand, zone *time.Location) []time.Time {
	moments := []time.Time{time.Date(2044, 12, 31, 0, 0, 0, 0, zone), time.Date(2026, 1, 1+random.IntN(365), 0, 0, 0, 0, zone)}
	var changes []time.Time
	size := func(change time.Time) int {
		_, before := change.Add(-time.Second).Zone()
		_, after := change.Zone()
		return max(before-after, after-before)
	}
	for _, t := period(time.Date(1980, 1, 1, 0, 0, 0, 0, zone)); !t.IsZero() && t.Year() < 2050; _, t = period(t) {
		if size(t) > 0 {
			changes = append(changes, t.Truncate(time.Minute))
		}
	}
	if len(changes) == 0 {
		return moments
	}
	i := random.IntN(len(changes))
	return append(moments, changes[i], changes[max(0, i-1)], slices.MaxFunc(changes, func(a, b time.Time) int { return size(a) - size(b) }))
}

func TestEveryZoneAgainstTheReference(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(6, 1))
	for _, name := range allZones(t) {
		zone, err := loadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, change := range clockChanges(random, zone) {
			r := randomReference(random, change)
			s, from := mustParse(t, r.String(), name), change.Add(-26*time.Hour)
			for _, want := range r.slots(from, change.Add(26*time.Hour)) {
				between := from.Add(time.Duration(random.Int64N(int64(want.Sub(from)))))
				for _, after := range []time.Time{from, between} {
					if got := s.Next(after); !got.Equal(want) {
						t.Fatalf("%q in %s after %v: got %v, want %v", r, name, after, got, want)
					}
				}
				from = want
			}
			if extra := s.Next(from); extra.Before(change.Add(26 * time.Hour)) {
				t.Fatalf("%q in %s also fires at %v", r, name, extra)
			}
		}
	}
}
