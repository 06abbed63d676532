package scheduler

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// field is one of an expression's five. The library accepts some nonsense and
// panics on other, so it gets only what has been checked here.
type field struct {
	name      string
	low, high int
	names     []string // from low up
}

var (
	minutes  = field{name: "minute", high: 59}
	hours    = field{name: "hour", high: 23}
	days     = field{name: "day of month", low: 1, high: 31}
	months   = field{name: "month", low: 1, high: 12, names: strings.Fields("january february march april may june july august september october november december")}
	weekdays = field{name: "day of week", high: 7, names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday")}

	termPattern = regexp.MustCompile(`^(?:[*?]|([a-z0-9]+)(?:-([a-z0-9]+))?)(?:/([0-9]+))?$`)
)

func parseFields(words []string) (*cron.SpecSchedule, error) {
	fields := []field{minutes, hours, days, months, weekdays}
	if len(words) != len(fields) {
		hint := ""
		if len(words) == len(fields)+1 {
			hint = "; there is no field for seconds, but there is @every 30s"
		}
		return nil, fmt.Errorf("want five fields (minute, hour, day of month, month, day of week), not %d%s", len(words), hint)
	}
	plain := make([]string, len(fields))
	for i, f := range fields {
		var terms []string
		for term := range strings.SplitSeq(words[i], ",") {
			expanded, err := f.expand(term)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
			terms = append(terms, expanded...)
		}
		plain[i] = strings.Join(terms, ",")
	}
	parsed, err := cron.ParseStandard(strings.Join(plain, " "))
	if err != nil {
		return nil, err
	}
	spec := parsed.(*cron.SpecSchedule)
	spec.Location = time.UTC
	return spec, nil
}

// expand lists a term's numbers. A lone star stays one, since it decides how the two day fields combine.
func (f field) expand(term string) ([]string, error) {
	match := termPattern.FindStringSubmatch(term)
	if match == nil {
		return nil, fmt.Errorf("%q is not *, a value, a range or a step", term)
	}
	first, last, err := f.bounds(match[1], match[2], match[3] != "")
	if err != nil {
		return nil, err
	}
	step := 1
	if match[3] != "" {
		if step, err = strconv.Atoi(match[3]); err != nil || step < 1 || step > f.high-f.low+1 {
			return nil, fmt.Errorf("the step %s is not between 1 and %d; for a longer interval use @every", match[3], f.high-f.low+1)
		}
	}
	if match[1] == "" && step == 1 {
		return []string{"*"}, nil
	}
	var values []string
	for value := first; value <= last; value += step {
		if f.name == weekdays.name {
			values = append(values, strconv.Itoa(value%7))
		} else {
			values = append(values, strconv.Itoa(value))
		}
	}
	return values, nil
}

func (f field) bounds(from, to string, stepped bool) (first, last int, err error) {
	if from == "" {
		return f.low, f.high, nil
	}
	if first, err = f.value(from); err != nil {
		return 0, 0, err
	}
	switch {
	case to == "" && stepped:
		return first, f.high, nil
	case to == "":
		return first, first, nil
	}
	if last, err = f.value(to); err != nil {
		return 0, 0, err
	}
	if f.name == weekdays.name && first > last { // Sunday is at whichever end makes sense
		if last == 0 {
			last = 7
		} else if first == 7 {
			first = 0
		}
	}
	if first > last {
		return 0, 0, fmt.Errorf("the range %s-%s runs backwards; write it as two, with a comma", from, to)
	}
	return first, last, nil
}

func (f field) value(text string) (int, error) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return text == name || text == name[:3] }); i >= 0 {
		return f.low + i, nil
	}
	value, err := strconv.Atoi(text)
	if err == nil && f.low <= value && value <= f.high {
		return value, nil
	}
	if f.names != nil {
		return 0, fmt.Errorf("%q is neither a number from %d to %d nor a name such as %.3s", text, f.low, f.high, f.names[1])
	}
	return 0, fmt.Errorf("%q is not a number from %d to %d", text, f.low, f.high)
}

// in lists the field's values in one of the library's bit sets.
func (f field) in(set uint64) (values []int) {
	for value := f.low; value <= f.high; value++ {
		if set&(1<<value) != 0 {
			values = append(values, value)
		}
	}
	return values
}
