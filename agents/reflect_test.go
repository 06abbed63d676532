package agents

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"coppice/internal/playback"
)

func TestReflectionComesOnceAndRunsNothing(t *testing.T) {
	t.Parallel()
	hasty := []playback.Call{{Name: "Write", Input: `{"file_path":"hasty","content":""}`}}
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		f := start(reply{Text: "Done."}, reply{Text: "It is off by one.\n## Lesson: Count the ends.", Calls: hasty}, reply{Status: 400}, reply{Text: "Mended."})
		var lessons []string
		f.Learn = func(_ context.Context, lesson string) error {
			lessons = append(lessons, lesson)
			return nil
		}
		f.finishes("Done.")
		f.Inputs = append(f.Inputs, Input{ID: "red", Text: "The gate fails.", Reflect: true})
		if _, err := f.run(); err == nil {
			t.Fatal("it was not cut short")
		}
		f.finishes("Mended.")

		if !f.request(1).ForbidsCalls() || f.request(3).ForbidsCalls() {
			t.Error("calls are not forbidden in the reflection alone")
		}
		if r := f.request(1); r.API == "messages" && r.Breakpoints != 1 || r.API == "responses" && !bytes.Contains(r.Body, []byte("prompt_cache_key")) {
			t.Error("the reflection pays for its system prompt and tools in full")
		}
		f.told(1, "The gate fails.", "Trace the failing case")
		f.told(3, "The gate fails.", "| It is off by one.")
		if !slices.Equal(lessons, []string{"Count the ends."}) || f.slot.Repo.Git("status", "--short") != "" {
			t.Errorf("it learned %q, and wrote %q", lessons, f.slot.Repo.Git("status", "--short"))
		}
	})
}

func TestReflectionFallsBackWithoutTheFirstModelsThinking(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		f := start(reply{Thinking: "Hm.", Text: "Done."}, reply{Status: 404}, reply{Text: "Lesson: Count."}, reply{Text: "Mended."})
		f.Env, f.Kit.sources.Models.Fallback = append(f.Env, f.server.OpenAIEnv()...), "gpt-6-luna"
		f.Learn = func(context.Context, string) error { return nil }
		f.finishes("Done.")
		f.Inputs = append(f.Inputs, Input{ID: "red", Text: "The gate fails.", Reflect: true})
		f.finishes("Mended.")
		if got := f.request(2); got.Thoughts != 0 || !got.ForbidsCalls() {
			t.Errorf("the fallback got %s", got.Body)
		}
		f.told(2, "Trace the failing case")
	})
}
