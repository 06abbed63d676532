// Package culprit finds the changes that fail a gate in few runs, and lands
// the rest on the way. It knows changes only as numbers, and nothing of git.
package culprit

import (
	"errors"
	"math/bits"
	"slices"
)

// Result is what one trial showed.
type Result struct {
	Green bool
	// Named are the changes that a red gate's output points at.
	Named []int
	// Dropped are changes that left the search, in which case nothing else
	// may be concluded from the trial.
	Dropped []int
}

// Bench carries out the trials and hears the findings. Any error ends the search.
type Bench interface {
	// Try tests the changes, in order, on the target's tip and lands them if
	// they pass. A fresh trial repeats one that failed: it must not use a
	// remembered verdict, and if it passes the gate has flaked.
	Try(changes []int, fresh bool) (Result, error)
	// TryTarget tests the tip alone, to learn whether suspect is what broke it.
	TryTarget(suspect int, fresh bool) (Result, error)
	// Blame reports a change whose latest trial was alone on a green tip, and
	// repeated an earlier failure.
	Blame(change int)
	// TargetRed reports changes that wait on a red tip which none of them mends.
	TargetRed(changes []int)
}

// maxGuesses bounds the runs spent on hints before they are put to the test.
const maxGuesses = 4

// errRestart unwinds to Search when what was inferred so far no longer holds.
var errRestart = errors.New("restart the search")

type search struct {
	bench    Bench
	settled  []bool
	named    []bool // by a red run that held other changes too
	culprits int
	misled   bool
}

// Search settles the changes 0 to n-1: each lands, is blamed, is dropped by
// the bench or is reported as waiting on a red target.
func Search(n int, bench Bench) error {
	s := &search{bench: bench, settled: make([]bool, n), named: make([]bool, n)}
	for open := s.open(); len(open) > 0; open = s.open() {
		if err := s.round(open); err != nil && !errors.Is(err, errRestart) {
			return err
		}
	}
	return nil
}

func (s *search) open() []int {
	var open []int
	for change, settled := range s.settled {
		if !settled {
			open = append(open, change)
		}
	}
	return open
}

func (s *search) settle(changes ...int) {
	for _, change := range changes {
		s.settled[change] = true
	}
}

func (s *search) try(changes []int, fresh bool) (Result, error) {
	result, err := s.bench.Try(changes, fresh)
	switch {
	case err != nil:
		return result, err
	case len(result.Dropped) > 0:
		s.settle(result.Dropped...)
		return result, errRestart
	case result.Green:
		s.settle(changes...)
	}
	return result, nil
}

// round tests everything, sets aside what each red run names in the hope that
// the rest is green, and then examines what it set aside.
func (s *search) round(rest []int) error {
	var suspects []int
	guesses := 0
	for ; guesses < maxGuesses; guesses++ {
		result, err := s.try(rest, false)
		if err != nil {
			return err
		}
		if result.Green {
			break
		}
		named, others := partition(rest, result.Named)
		if s.misled || len(named) == 0 || len(others) == 0 {
			if guesses == 0 {
				return s.sweepRed(rest, result)
			}
			break
		}
		for _, change := range named {
			s.named[change] = true
		}
		suspects, rest = append(suspects, named...), others
	}
	before := s.culprits
	err := s.sweep(suspects, 1)
	s.misled = s.misled || err == nil && s.culprits-before < guesses
	return err
}

// sweepRed settles changes that have just failed together.
func (s *search) sweepRed(changes []int, failure Result) error {
	settled, err := s.bisect(changes, failure)
	if err != nil {
		return err
	}
	return s.sweep(changes[settled:], max(1, len(changes)/3))
}

// sweep settles changes from the front, in a window that doubles on green and
// shrinks after a culprit, so that its size follows how common culprits are.
func (s *search) sweep(changes []int, window int) error {
	for len(changes) > 0 {
		front := changes[:min(window, len(changes))]
		result, err := s.try(front, false)
		if err != nil {
			return err
		}
		if result.Green {
			changes, window = changes[len(front):], 2*window
			continue
		}
		settled, err := s.bisect(front, result)
		if err != nil {
			return err
		}
		changes, window = changes[settled:], max(1, window*3/4)
	}
	return nil
}

// split returns how many of n failed changes to test next. It is under half of
// many, which tend to hold several culprits, the first of them early. Like the
// window's fractions, this was tuned on every placement of 3 among 64.
func split(n int) int {
	if n < 16 {
		return n / 2
	}
	return 1 << (bits.Len(uint(n*2/5)) - 1)
}

// bisect lands the green prefix of changes that failed together and judges the
// change after it. It returns how many that settled.
func (s *search) bisect(red []int, failure Result) (int, error) {
	landed, failedAlone := 0, len(red) == 1
	for len(red) > 1 {
		front := red[:split(len(red))]
		result, err := s.try(front, false)
		if err != nil {
			return 0, err
		}
		if result.Green {
			landed, red = landed+len(front), red[len(front):]
		} else {
			red, failure, failedAlone = front, result, len(front) == 1
		}
	}
	suspect := red[0]
	repeated := failedAlone && s.named[suspect] && slices.Contains(failure.Named, suspect)
	return landed + 1, s.judge(suspect, repeated)
}

// judge settles a change whose tree, the tip with it on top, has failed once.
func (s *search) judge(suspect int, repeated bool) error {
	target, err := s.checkTarget(suspect)
	if err != nil {
		return err
	}
	if !target.Green {
		return s.mend(suspect, target.Named)
	}
	if !repeated {
		result, err := s.try([]int{suspect}, true)
		if err != nil || result.Green {
			return err
		}
	}
	s.bench.Blame(suspect)
	s.settle(suspect)
	s.culprits++
	return nil
}

// checkTarget calls the target red only when its failure repeats.
func (s *search) checkTarget(suspect int) (Result, error) {
	result, err := s.bench.TryTarget(suspect, false)
	if err != nil || result.Green {
		return result, err
	}
	return s.bench.TryTarget(suspect, true)
}

// partition splits changes into those in set and the others, keeping their order.
func partition(changes, set []int) (in, out []int) {
	member := make(map[int]bool, len(set))
	for _, change := range set {
		member[change] = true
	}
	for _, change := range changes {
		if member[change] {
			in = append(in, change)
		} else {
			out = append(out, change)
		}
	}
	return in, out
}
