package culprit

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"coppice/internal/gittest"
)

// set holds up to 64 changes; a tree is the set of changes in it.
type set = uint64

func setOf(changes ...int) (s set) {
	for _, change := range changes {
		s |= 1 << change
	}
	return s
}

func members(s set) (changes []int) {
	for ; s != 0; s &= s - 1 {
		changes = append(changes, bits.TrailingZeros64(s))
	}
	return changes
}

// model is a Bench that remembers verdicts as the queue does and counts real runs.
type model struct {
	red    func(tree set) bool
	names  func(tree set) []int
	flakes func(tree set) bool

	tip, blamed, waiting set
	tipGreen             bool
	remembered           map[[2]set]Result
	runs                 int
}

func (m *model) test(tree set, fresh bool) Result {
	key := [2]set{m.tip, tree}
	if result, ok := m.remembered[key]; ok && !fresh {
		return result
	}
	m.runs++
	result := Result{Green: !m.red(tree) && (m.flakes == nil || !m.flakes(tree))}
	if !result.Green && m.names != nil {
		result.Named = m.names(tree)
	}
	m.remembered[key] = result
	return result
}

func (m *model) Try(changes []int, fresh bool) (Result, error) {
	result := m.test(m.tip|setOf(changes...), fresh)
	if result.Green {
		m.tip, m.tipGreen = m.tip|setOf(changes...), true
	}
	return result, nil
}

func (m *model) TryTarget(_ int, fresh bool) (Result, error) {
	if m.tipGreen {
		return Result{Green: true}, nil
	}
	return m.test(m.tip, fresh), nil
}

func (m *model) Blame(change int)        { m.blamed |= setOf(change) }
func (m *model) TargetRed(changes []int) { m.waiting |= setOf(changes...) }

func (m *model) search(t *testing.T, n int) *model {
	m.remembered = map[[2]set]Result{}
	if err := Search(n, m); err != nil {
		t.Fatal(err)
	}
	return m
}

func anyOf(bad set) func(set) bool { return func(tree set) bool { return tree&bad != 0 } }

func TestEveryPlacementOfThreeAmong64(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		names func(bad set) []int
		limit int
	}{
		"no hint":       {func(set) []int { return nil }, 25},
		"all named":     {members, 5},
		"first named":   {func(bad set) []int { return members(bad)[:1] }, 7},
		"always a liar": {func(set) []int { return []int{7} }, 28},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			worst, total, count := 0, 0, 0
			hist := map[int]int{}
			for a := range 64 {
				for b := range a {
					for d := range b {
						if gittest.RaceDetector && (a+b+d)%16 != 0 {
							continue
						}
						bad := setOf(a, b, d)
						m := (&model{red: anyOf(bad), names: func(tree set) []int { return c.names(tree & bad) }}).search(t, 64)
						if m.blamed != bad || m.tip != ^bad {
							t.Fatalf("bad %v: blamed %v, left out %v", members(bad), members(m.blamed), members(^m.tip))
						}
						if even := min(a-b, b-d) >= 15 && max(a-b, b-d) <= 26; even && name == "no hint" && m.runs > 24 {
							t.Fatalf("evenly spread %v takes %d runs", members(bad), m.runs)
						}
						worst, total, count = max(worst, m.runs), total+m.runs, count+1
						hist[m.runs]++
					}
				}
			}
			t.Logf("%d placements: worst %d runs, mean %.2f; placements by runs: %v", count, worst, float64(total)/float64(count), hist)
			if worst > c.limit {
				t.Errorf("worst case takes %d runs, want at most %d", worst, c.limit)
			}
		})
	}
}

func TestAllBadCostsUnderThreeRunsEach(t *testing.T) {
	t.Parallel()
	m := (&model{red: anyOf(^set(0))}).search(t, 64)
	t.Logf("%d runs", m.runs)
	if m.blamed != ^set(0) || m.runs >= 3*64 {
		t.Errorf("blamed %d in %d runs", len(members(m.blamed)), m.runs)
	}
}

func TestRedTarget(t *testing.T) {
	t.Parallel()
	t.Run("nobody is blamed", func(t *testing.T) {
		m := (&model{red: func(set) bool { return true }}).search(t, 64)
		if m.blamed != 0 || m.tip != 0 || m.waiting != ^set(0) || m.runs > 9+maxMendTrials {
			t.Errorf("%+v", m)
		}
	})
	for _, c := range []struct {
		name        string
		n, bad, fix int
		named       []int
	}{
		{"a fix behind a bad change lands", 10, 2, 6, nil},
		{"a fix in a group lands", 64, 2, 50, nil},
		{"a named fix beside a bad change lands", 64, 49, 50, []int{50}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := (&model{
				red:   func(tree set) bool { return tree&setOf(c.bad) != 0 || tree&setOf(c.fix) == 0 },
				names: func(set) []int { return c.named },
			}).search(t, c.n)
			if m.blamed != setOf(c.bad) || len(members(m.tip)) != c.n-1 {
				t.Errorf("blamed %v, landed %v", members(m.blamed), members(m.tip))
			}
		})
	}
}

func TestRandomBadSetsPairsFlakesAndLies(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 1 + random.IntN(64)
		some := func(most int) (s set) {
			for range random.IntN(most + 1) {
				s |= setOf(random.IntN(n))
			}
			return s
		}
		bad, pairs := some(6), []set{some(2), some(2), some(3)}
		red := func(tree set) bool {
			for _, pair := range pairs {
				if pair != 0 && tree&pair == pair {
					return true
				}
			}
			return tree&bad != 0
		}
		// One flake in all: two that name the same change are a repeated failure.
		flakeAt, calls := random.IntN(12), 0
		m := (&model{
			red:    red,
			flakes: func(set) bool { calls++; return calls == flakeAt },
			names: func(tree set) []int {
				if seed%3 == 0 {
					return members(tree & bad)
				}
				if !red(tree) {
					return nil
				}
				return members(some(int(seed % 5)))
			},
		}).search(t, n)
		if red(m.tip) || m.waiting != 0 || m.tip&m.blamed != 0 || len(members(m.tip|m.blamed)) != n {
			t.Fatalf("seed %d: %+v", seed, m)
		}
		for _, change := range members(m.blamed) {
			if !red(m.tip | setOf(change)) {
				t.Fatalf("seed %d: innocent change %d was blamed", seed, change)
			}
		}
		if limit := 20 + 12*len(members(m.blamed)); m.runs > limit {
			t.Fatalf("seed %d: %d runs, want at most %d", seed, m.runs, limit)
		}
	}
}
