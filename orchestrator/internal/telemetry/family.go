package telemetry

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The types of metric.
const (
	counter   = "counter"
	gauge     = "gauge"
	histogram = "histogram"
)

// bounds are the histograms' buckets, in seconds.
var bounds = [...]float64{0.1, 1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600}

// family is a metric, with a series for each set of label values.
type family struct {
	kind, name, help string
	labels           []string
	series           map[string]*series // by labels, as they are written
}

type series struct {
	sum     float64
	count   int
	buckets [len(bounds)]int
}

func newFamily(kind, name, help string, labels ...string) *family {
	return &family{kind: kind, name: "coppice_" + name, help: help, labels: labels, series: map[string]*series{}}
}

// with starts a series at zero for each value of the first label. Prometheus
// cannot see the increase by which a series appears.
func (f *family) with(values ...string) *family {
	for _, value := range values {
		f.at(value)
	}
	return f
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// at leaves out empty labels, which to Prometheus is the same.
func (f *family) at(values ...string) *series {
	var pairs []string
	for i, value := range values {
		if value != "" {
			pairs = append(pairs, f.labels[i]+`="`+labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD"))+`"`)
		}
	}
	key := strings.Join(pairs, ",")
	if f.series[key] == nil {
		f.series[key] = &series{}
	}
	return f.series[key]
}

func (f *family) add(n float64, labels ...string) { f.at(labels...).sum += n }

func (f *family) observe(took time.Duration, labels ...string) {
	s, seconds := f.at(labels...), max(0, took.Seconds())
	s.sum, s.count = s.sum+seconds, s.count+1
	for i, bound := range bounds {
		if seconds <= bound {
			s.buckets[i]++
		}
	}
}

func (f *family) write(w io.Writer) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
	sample := func(suffix, labels string, value float64) {
		if labels != "" {
			labels = "{" + strings.TrimPrefix(labels, ",") + "}"
		}
		fmt.Fprintln(w, f.name+suffix+labels, strconv.FormatFloat(value, 'f', -1, 64))
	}
	for _, labels := range slices.Sorted(maps.Keys(f.series)) {
		s := f.series[labels]
		if f.kind != histogram {
			sample("", labels, s.sum)
			continue
		}
		for i, bound := range bounds {
			sample("_bucket", fmt.Sprintf(`%s,le="%g"`, labels, bound), float64(s.buckets[i]))
		}
		sample("_bucket", labels+`,le="+Inf"`, float64(s.count))
		sample("_sum", labels, s.sum)
		sample("_count", labels, float64(s.count))
	}
}
