package culprit

import (
	"slices"
	"testing"
)

func TestNamed(t *testing.T) {
	t.Parallel()
	hints := NewHints([]Footprint{
		{Paths: []string{"src/f1.txt", "CHANGES"}},
		{Paths: []string{"src/f12.txt", "CHANGES"}},
		{Paths: []string{"cart/cart.go", "cart/main_test.go", "CHANGES"}, Tests: TestNames([]byte("func TestTotal(t *testing.T) {}"))},
		{Paths: []string{"pay/main_test.go", "CHANGES"}},
		{Paths: []string{"services/auth/lib/my file.ts", "CHANGES"}},
	})
	for output, want := range map[string][]int{
		"exit status 1":                   nil,
		"error in CHANGES":                nil,
		"bad: src/f12.txt.":               {1},
		"f12 is wrong":                    {1},
		"/slot/3/src/f1.txt:4: no":        {0},
		"FAIL f1.txt\nFAIL f12.txt":       {0, 1},
		"--- FAIL: TestTotal/empty":       {2},
		"FAIL services/auth":              {4},
		"saw src/f1.txt\nerror: f12.txt":  {1},
		"✓ f1.txt error\nf12.txt ... ok":  nil,
		"?   shop/cart\t[no test files]":  nil,
		"'services/auth/lib/my file.ts'?": {4},
		"ok  \tshop/cart\t0.1s\n    main_test.go:9: got 1\nFAIL\tshop/pay\t0.1s": {3},
	} {
		if got := hints.Named(output, []int{0, 1, 2, 3, 4}); !slices.Equal(got, want) {
			t.Errorf("%q names %v, want %v", output, got, want)
		}
	}
	if got := hints.Named("FAIL f1.txt", []int{1, 2}); got != nil {
		t.Errorf("named %v, which was not under test", got)
	}
}
