package bench

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"
)

// row is one line of the table that is printed at the end.
type row struct {
	work, coppice, baseline, result, goal string
	runs                                  int
}

var table []row

func report(b *testing.B, r row) {
	b.ReportMetric(0, "ns/op")
	r.runs = b.N
	table = append(table, r)
}

// median is the upper one of an even number.
func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func seconds(times []time.Duration) string {
	return fmt.Sprintf("%.1f s (%.1f to %.1f)", median(times).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
}

func printTable(w io.Writer, took time.Duration) {
	if len(table) == 0 {
		return
	}
	fmt.Fprintf(w, "\n| Work | Coppice | Baseline | Result | Goal | Runs |\n|---|---|---|---|---|---|\n")
	for _, r := range table {
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %d |\n", r.work, r.coppice, r.baseline, r.result, r.goal, r.runs)
	}
	fmt.Fprintf(w, "\nMedians, and ranges, on %d cores of %s/%s. It took %s.\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, took.Round(time.Second))
}
