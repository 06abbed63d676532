package engine

import (
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// longestPause bounds a timer, which stands still while the machine sleeps. An attempt that comes too early only looks at the clock.
const longestPause = 15 * time.Minute

// pause sets aside a task whose runner has met a usage limit. It holds no slot, no place and no turn, and uses up no retry.
func (e *Engine) pause(t *task, result protocol.Result) {
	until := result.Until.Local().Format(time.DateTime)
	e.leaveLine(t)
	t.Status, t.Clashed, t.Mishaps, t.activity = record.Pending, false, 0, "paused by a usage limit until "+until
	e.changed(t)
	e.notify(t.run, result.Detail+"; its tasks wait until "+until)
	e.admitAfter(t, min(time.Until(result.Until), longestPause))
}
