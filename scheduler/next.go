package scheduler

import "time"

const everyHour = 1<<24 - 1

// Next returns the first slot after a time, in the schedule's zone.
//
// A time of day that a clock change skips fires at the first instant after the
// gap, and one that occurs twice fires the first time. Schedules that name every
// hour fire whenever the clock shows a matching time, and @every counts elapsed
// seconds from the time given.
func (s Schedule) Next(after time.Time) time.Time {
	after = after.Truncate(time.Second).In(s.zone)
	switch {
	case s.every > 0:
		return after.Add(s.every)
	case s.fields.Hour&everyHour == everyHour:
		return s.nextShown(after)
	default:
		return firstReaching(s.nextOnWall(latestShown(after)), after)
	}
}

// nextOnWall works on readings of a clock, which are written as times in UTC:
// in a real zone the library skips days, repeats them, and can hang.
func (s Schedule) nextOnWall(wall time.Time) time.Time {
	if next := s.fields.Next(wall); !next.IsZero() {
		return next
	}
	// The library looks five years ahead, and leap days can be eight apart.
	return s.fields.Next(wall.AddDate(4, 0, 0))
}

// nextShown finds the next instant at which the clock shows a matching time.
func (s Schedule) nextShown(after time.Time) time.Time {
	for from := after.Add(time.Second); ; {
		offset, end := period(from)
		next := s.nextOnWall(from.Add(offset - time.Second).UTC()).Add(-offset)
		if end.IsZero() || next.Before(end) {
			return next.In(s.zone)
		}
		from = end
	}
}

// latestShown returns the latest reading that the clock has had by t. After the
// clock is put back, that is ahead of its present one.
func latestShown(t time.Time) time.Time {
	var latest time.Time
	for horizon := t.Add(-2 * day); t.After(horizon); {
		offset, _ := period(t)
		if wall := t.Add(offset).UTC(); wall.After(latest) {
			latest = wall
		}
		start, _ := t.ZoneBounds()
		t = start.Add(-time.Second)
	}
	return latest
}

// firstReaching returns the first instant from t on at which the clock shows wall, or more.
func firstReaching(wall, t time.Time) time.Time {
	for {
		offset, end := period(t)
		switch at := wall.Add(-offset); {
		case at.Before(t):
			return t
		case end.IsZero() || at.Before(end):
			return at.In(t.Location())
		}
		t = end
	}
}

// period returns the zone's offset at t, and a later time until which it holds; zero means for ever.
func period(t time.Time) (offset time.Duration, end time.Time) {
	_, seconds := t.Zone()
	if _, end = t.ZoneBounds(); !end.IsZero() && !end.After(t) {
		end = t.Truncate(day).Add(day) // ZoneBounds ends a leap year a day early
	}
	return time.Duration(seconds) * time.Second, end
}

// through counts the slots after one time and up to another, and returns the last few.
func (s Schedule) through(after, until time.Time, keep int) (count int, last []time.Time) {
	if s.every > 0 {
		count = max(0, int(until.Sub(after)/s.every)-keep)
		after = after.Add(time.Duration(count) * s.every)
	}
	for slot := s.Next(after); !slot.After(until); slot = s.Next(slot) {
		count, last = count+1, append(last[max(0, len(last)+1-keep):], slot)
	}
	return count, last
}

// Slots returns the last n of the slots in a Skip of this schedule, oldest first.
func (s Schedule) Slots(skip Skip, n int) []time.Time {
	if n >= skip.Count {
		_, rest := s.through(skip.First, skip.Last, n)
		return append([]time.Time{skip.First.In(s.zone)}, rest...)
	}
	_, last := s.through(skip.First, skip.Last, n)
	return last
}
