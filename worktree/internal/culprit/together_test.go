package culprit

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestTogether(t *testing.T) {
	for name, want := range map[string][]Finding{
		"nothing fails":            nil,
		"a pair":                   {{3, 11}},
		"one alone and a pair":     {{0}, {5, 15}},
		"a rename and two callers": {{1, 9}, {4, 9}},
		"two callers after it":     {{2, 6}, {2, 14}},
		"three":                    {{0, 7, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			asked := map[string]bool{}
			got, err := Together(16, func(changes []int) (bool, error) {
				if asked[fmt.Sprint(changes)] {
					t.Errorf("%v was tested twice", changes)
				}
				asked[fmt.Sprint(changes)] = true
				return slices.ContainsFunc(want, func(bad Finding) bool {
					return !slices.ContainsFunc(bad, func(change int) bool { return !slices.Contains(changes, change) })
				}), nil
			})
			if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("found %v, %v; want %v", got, err, want)
			}
			if len(asked) > 1+16*len(want) {
				t.Errorf("it took %d runs", len(asked))
			}
		})
	}
}

// Whatever a flaky gate says, and wherever it breaks, the search ends.
func TestTogetherEnds(t *testing.T) {
	broken := errors.New("broken")
	for verdicts := range 1 << 10 {
		runs := 0
		_, err := Together(5, func([]int) (bool, error) {
			if runs++; runs > 10 {
				return false, broken
			}
			return verdicts>>(runs-1)&1 == 1, nil
		})
		if runs > 11 || errors.Is(err, broken) != (runs == 11) {
			t.Fatalf("verdicts %b: %d runs, %v", verdicts, runs, err)
		}
	}
}
