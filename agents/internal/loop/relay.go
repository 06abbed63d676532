package loop

import "context"

// Relay is Run for an agent that another program drives. Each turn has to answer all that the agent has been told.
func (l *Loop) Relay(ctx context.Context, turn func(context.Context) error) error {
	if err := l.takeInputs(ctx, l.Inputs); err != nil {
		return err
	}
	for {
		if err := l.listen(ctx); err != nil || l.History.Finished() {
			return err
		}
		if err := turn(ctx); err != nil {
			return err
		}
	}
}

// Listen stores the mail and events that have arrived during a turn of Relay. Calls must not overlap.
func (l *Loop) Listen(ctx context.Context) error { return l.listen(ctx) }
