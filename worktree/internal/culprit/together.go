package culprit

import (
	"fmt"
	"slices"
	"sort"
)

// Finding is a set of changes that fails the gate. If it has several, each passes alone.
type Finding []int

// Together explains why the changes 0 to n-1 fail together on a tip that passes.
// fails is asked about each set at most once, in ascending order. Nothing lands.
func Together(n int, fails func(changes []int) (bool, error)) ([]Finding, error) {
	s := &jointSearch{test: fails, known: map[string]bool{"[]": false}}
	var rest []int
	for change := range n {
		rest = append(rest, change)
	}
	var good []int // they pass together
	for s.err == nil && s.fails(good, rest) {
		first := s.firstToFail(good, rest)
		suspect := rest[first]
		good, rest = append(good, rest[:first]...), rest[first+1:]
		if !s.failsAlone(suspect) {
			s.findPartners(suspect, slices.Clone(good))
		}
	}
	return s.findings, s.err
}

type jointSearch struct {
	test     func([]int) (bool, error)
	known    map[string]bool
	findings []Finding
	err      error // once it is set, everything counts as failing, which ends each loop
}

func (s *jointSearch) fails(sets ...[]int) bool {
	changes := slices.Sorted(slices.Values(slices.Concat(sets...)))
	key := fmt.Sprint(changes)
	failed, known := s.known[key]
	if !known && s.err == nil {
		failed, s.err = s.test(changes)
		s.known[key] = failed
	}
	return failed || s.err != nil
}

// firstToFail returns the place of the candidate that turns fixed, which passes,
// red when they are added in order. With all of them it fails.
func (s *jointSearch) firstToFail(fixed, candidates []int) int {
	return sort.Search(len(candidates)-1, func(i int) bool { return s.fails(fixed, candidates[:i+1]) })
}

func (s *jointSearch) failsAlone(change int) bool {
	failed := s.fails([]int{change})
	if failed && !slices.ContainsFunc(s.findings, func(f Finding) bool { return slices.Equal(f, Finding{change}) }) {
		s.findings = append(s.findings, Finding{change})
	}
	return failed
}

// findPartners finds every set among others that suspect fails with: a rename breaks each new caller.
func (s *jointSearch) findPartners(suspect int, others []int) {
	for s.err == nil && s.fails(others, []int{suspect}) {
		group := []int{suspect}
		for candidates := others; !s.fails(group); {
			last := s.firstToFail(group, candidates)
			group, candidates = append(group, candidates[last]), candidates[:last]
		}
		others = slices.DeleteFunc(others, func(change int) bool { return slices.Contains(group, change) })
		if !slices.ContainsFunc(group, s.failsAlone) {
			s.findings = append(s.findings, slices.Sorted(slices.Values(group)))
		}
	}
}
