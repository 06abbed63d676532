package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// star is the bit with which the library marks a field that was a lone star.
const star = 1 << 63

// Words describes the schedule in English, without its zone.
func (s Schedule) Words() string {
	if s.every > 0 {
		return "every " + intervalInWords(s.every)
	}
	times, fixed := timesInWords(minutes.in(s.fields.Minute), hours.in(s.fields.Hour))
	words := []string{times}
	if on := s.daysInWords(); on != "" {
		words = append(words, on)
	} else if fixed {
		words = append(words, "every day")
	}
	if in := months.in(s.fields.Month); len(in) < 12 {
		words = append(words, "in "+ranges(in, func(month int) string { return time.Month(month).String() }))
	}
	return strings.Join(words, " ")
}

func intervalInWords(interval time.Duration) string {
	var parts []string
	names := []string{"day", "hour", "minute", "second"}
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if count := int(interval / unit); count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", plural(names[i], count)))
		}
		interval %= unit
	}
	if len(parts) == 1 {
		return strings.TrimPrefix(parts[0], "1 ")
	}
	return list(parts)
}

// timesInWords also reports whether it named each time of day.
func timesInWords(atMinutes, atHours []int) (words string, fixed bool) {
	if len(atMinutes)*len(atHours) <= 6 {
		var times []string
		for _, hour := range atHours {
			for _, minute := range atMinutes {
				times = append(times, fmt.Sprintf("%02d:%02d", hour, minute))
			}
		}
		return "at " + list(times), true
	}
	past := plural("minute", len(atMinutes)) + " " + ranges(atMinutes, strconv.Itoa)
	during := " of " + plural("hour", len(atHours)) + " " + ranges(atHours, strconv.Itoa)
	if len(atHours) == 24 {
		during = ""
	}
	switch minuteStep, hourStep := evenStep(atMinutes, 60), evenStep(atHours, 24); {
	case minuteStep > 0:
		return "every " + intervalInWords(time.Duration(minuteStep)*time.Minute) + during, false
	case hourStep > 0:
		return "every " + intervalInWords(time.Duration(hourStep)*time.Hour) + " at " + past, false
	default:
		return "at " + past + during, false
	}
}

// evenStep returns the distance between values that divide a cycle evenly from zero, or 0.
func evenStep(values []int, cycle int) int {
	step := cycle / len(values)
	for i, value := range values {
		if value != i*step || len(values) == 1 || cycle%len(values) != 0 {
			return 0
		}
	}
	return step
}

func (s Schedule) daysInWords() string {
	ofMonth, ofWeek := days.in(s.fields.Dom), weekdays.in(s.fields.Dow)
	var either []string
	if s.fields.Dom&star == 0 {
		either = append(either, "on "+plural("day", len(ofMonth))+" "+ranges(ofMonth, strconv.Itoa)+" of the month")
	}
	if s.fields.Dow&star == 0 {
		if ofWeek[0] == 0 && ofWeek[len(ofWeek)-1] == 6 {
			ofWeek = append(ofWeek[1:], 7) // a weekend stays together
		}
		either = append(either, "on "+ranges(ofWeek, func(weekday int) string { return time.Weekday(weekday % 7).String() }))
	}
	return strings.Join(either, " and also ")
}

// ranges lists sorted values, with three or more in a row as a range.
func ranges(values []int, name func(int) string) string {
	var parts []string
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[0]+n {
			n++
		}
		if n < 3 {
			parts, values = append(parts, name(values[0])), values[1:]
		} else {
			parts, values = append(parts, name(values[0])+" to "+name(values[n-1])), values[n:]
		}
	}
	return list(parts)
}

func list(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return parts[0]
}

func plural(noun string, count int) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}
