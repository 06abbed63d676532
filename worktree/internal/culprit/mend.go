package culprit

import "slices"

// maxMendTrials bounds the runs spent looking for a fix to a red target.
const maxMendTrials = 16

// mend looks for a change that turns a red target green. failed is known not to.
func (s *search) mend(failed int, named []int) error {
	_, candidates := partition(s.open(), []int{failed})
	for _, group := range mendGroups(partition(candidates, named)) {
		result, err := s.try(group, false)
		if err != nil {
			return err
		}
		if result.Green {
			return errRestart
		}
	}
	open := s.open()
	s.bench.TargetRed(open)
	s.settle(open...)
	return errRestart
}

// mendGroups gives the likeliest fixes a trial each, and shares out the others.
func mendGroups(named, others []int) [][]int {
	alone := min(len(named), maxMendTrials/2)
	groups := slices.Collect(slices.Chunk(named[:alone], 1))
	rest, trials := slices.Concat(named[alone:], others), maxMendTrials-alone
	size := max(1, (len(rest)+trials-1)/trials)
	return slices.AppendSeq(groups, slices.Chunk(rest, size))
}
