package taskfile_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"coppice/orchestrator/internal/taskfile"
)

// chain returns n tasks, each of which needs the next. The last needs last.
func chain(n int, last string) string {
	var file strings.Builder
	for i := range n - 1 {
		fmt.Fprintf(&file, "- {id: t%d, run: x, needs: t%d}\n", i, i+1)
	}
	return file.String() + fmt.Sprintf("- {id: t%d, run: x, needs: [%s]}\n", n-1, last)
}

func items(n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "%d,", i)
	}
	return "[" + list.String() + "]"
}

func TestTenThousandTasks(t *testing.T) {
	t.Parallel()
	if tasks, err := parse(chain(10_000, ""), "t0"); err != nil || len(tasks) != 10_000 {
		t.Errorf("chain: %d tasks, %v", len(tasks), err)
	}
	tasks, err := parse(fmt.Sprintf("- {id: a, run: x, each: %s}\n- {id: b, run: x, each: %[1]s, needs: a}", items(5000)), "b/*")
	if err != nil || len(tasks) != 10_000 || !slices.Equal(tasks[9999].Needs, []string{"a"}) {
		t.Errorf("groups: %d tasks, %v", len(tasks), err)
	}
	if _, err := parse(chain(100, "t0")); err == nil || !strings.Contains(err.Error(), `"t7" needs (85 more) needs "t93"`) {
		t.Errorf("long cycle: %.300v", err)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for want, text := range map[string]string{
		"limit of 16 MiB":  strings.Repeat(" ", 16<<20+1),
		"limit of 100,000": "- {id: a, run: x}\n- {id: b, prompt: x, candidates: 19, each: " + items(2500) + "}",
		"limit of 256 MiB": fmt.Sprintf("- {id: a, each: [%s], prompt: '%s'}", strings.Repeat("x", 1e5), strings.Repeat("{{item}}", 3000)),
		"limit of 120 KiB": "- {id: a, run: " + strings.Repeat("x", 121<<10) + "}",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want the %s", err, want)
		}
	}
}

// TestRandomGraphs compares cycles and Only with a naive search over expanded tasks.
func TestRandomGraphs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		names := []string{"a", "b", "c", "g", "g/1", "g/2", "h", "h/1", "h/2"}
		members := func(name string) []string {
			if name == "g" || name == "h" {
				return []string{name + "/1", name + "/2"}
			}
			return []string{name}
		}
		var file strings.Builder
		needs := map[string][]string{}
		for _, id := range []string{"a", "g", "b", "h", "c"} {
			written := slices.DeleteFunc(slices.Clone(names), func(string) bool { return random.IntN(12) > 0 })
			fmt.Fprintf(&file, "- id: %s\n  run: x\n  needs: [%s]\n", id, strings.Join(written, ","))
			if len(members(id)) > 1 {
				file.WriteString("  each: [1, 2]\n")
			}
			for _, task := range members(id) {
				for _, need := range written {
					needs[task] = append(needs[task], members(need)...)
				}
			}
		}
		reach := func(from []string) []string {
			for range names {
				for _, task := range slices.Clone(from) {
					from = append(from, needs[task]...)
				}
				from = slices.Compact(slices.Sorted(slices.Values(from)))
			}
			return from
		}

		only := names[random.IntN(len(names))]
		tasks, err := parse(file.String(), only)
		cyclic := slices.ContainsFunc(names, func(id string) bool { return slices.Contains(reach(slices.Clone(needs[id])), id) })
		got := slices.Sorted(strings.FieldsSeq(ids(tasks)))
		if cyclic != (err != nil) || !cyclic && !slices.Equal(got, reach(members(only))) {
			t.Fatalf("seed %d, --only %s: got %v, %v\n%s", seed, only, got, err, &file)
		}
	}
}

// FuzzParse holds that any input gives usable tasks or a located error.
func FuzzParse(f *testing.F) {
	samples := []string{
		"tasks:\n  - &a\n    id: a\n    run: |\n      x\n  - <<: *a\n    id: g\n    needs: [a]\n    each: svc/*\n    prompt: do {{item}}\n",
		`{"tasks": [{"id": 1, "run": "x", "needs": null}, {"id": "g", "each": ["\u00e9"], "prompt": "p", "needs": 1}]}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	const noise = "\x00\t\n\r !\"#&'*,-/:[]{}ag\xff"
	for i := range 400 {
		damaged := []byte(samples[i%2])
		for range random.IntN(3) {
			damaged[random.IntN(len(damaged))] = noise[random.IntN(len(noise))]
		}
		f.Add(string(damaged))
	}
	located := regexp.MustCompile(`^f:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		tasks, err := parse(text)
		if err != nil && !located.MatchString(err.Error()) || err == nil && len(tasks) == 0 {
			t.Fatalf("%d tasks, error %v", len(tasks), err)
		}
		checkUsable(t, tasks)
	})
}

func checkUsable(t *testing.T, tasks []taskfile.Task) {
	t.Helper()
	known := map[string]bool{}
	for _, task := range tasks {
		if known[task.ID] || task.ID == "" || task.Run+task.Prompt == "" || strings.Contains(task.ID+task.Run+task.Check, "\x00") {
			t.Fatalf("unusable task %+v", task)
		}
		known[task.ID], known[task.Group] = true, true
	}
	for _, task := range tasks {
		if slices.ContainsFunc(task.Needs, func(need string) bool { return !known[need] }) {
			t.Fatalf("missing need in %+v", task)
		}
	}
}
