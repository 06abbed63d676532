package loop

import (
	"context"
	"slices"
)

// reflectFirst stands in for a turn without tools, which another program cannot be given.
const reflectFirst = "Before you edit, explain what your code really does, and trace the failing case through it with its actual values. " +
	`End your report with one line that begins with "Lesson:", for somebody who starts this task afresh.`

// Relay is Run for an agent that another program drives. Each turn has to answer all that the agent has been told.
func (l *Loop) Relay(ctx context.Context, turn func(context.Context) error) error {
	inputs, reflects := slices.Clone(l.Inputs), false
	for i, in := range inputs {
		if in.Reflect && l.Learn != nil {
			inputs[i].Text, reflects = in.Text+"\n\n"+reflectFirst, true
		}
	}
	if err := l.takeInputs(ctx, inputs); err != nil {
		return err
	}
	for {
		if err := l.listen(ctx); err != nil || l.History.Finished() {
			return err
		}
		if err := turn(ctx); err != nil {
			return err
		}
		if lesson := lessonIn(l.History.LastMessage()); reflects && lesson != "" {
			if err := l.Learn(ctx, lesson); err != nil {
				return err
			}
		}
	}
}

// Listen stores the mail and events that have arrived during a turn of Relay. Calls must not overlap.
func (l *Loop) Listen(ctx context.Context) error { return l.listen(ctx) }
