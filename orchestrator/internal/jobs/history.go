package jobs

import (
	"cmp"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

// maxSlots bounds a reply. A job of every second that was paused for a month has millions.
const maxSlots = 100_000

var whySkipped = map[scheduler.Reason]string{
	scheduler.Missed:     "no daemon was running, or the machine slept",
	scheduler.Overlapped: "the last run was still going",
	scheduler.Paused:     "the job was paused",
	scheduler.QueueFull:  "too many firings were waiting for the last run",
	scheduler.Replaced:   "a later firing took its place",
}

func (s *Service) history(request protocol.JobRequest) ([]record.Outcome, error) {
	j, err := s.find(request.Job)
	if err == nil {
		err = s.settlePause(j)
	}
	if err != nil {
		return nil, err
	}
	steps, _, err := record.JobSteps.Read(s.ctx, s.Bus, j.ID, 0)
	if err != nil {
		return nil, err
	}
	limit := min(maxSlots, cmp.Or(max(0, request.Limit), maxSlots))
	var slots []record.Outcome
	room := limit
	for _, step := range slices.Backward(steps) {
		if step.Ended != nil {
			slots = append(slots, *step.Ended)
		}
		if room > 0 && len(step.Skipped) > 0 {
			skips := skipped(step, room)
			slots, room = append(slots, skips...), room-len(skips)
		}
	}
	if running := j.step.State.Running; running != nil {
		slots = append(slots, record.Outcome{Firing: *running, Status: record.Running})
	}
	for _, waiting := range j.step.State.Waiting {
		slots = append(slots, record.Outcome{Firing: waiting, Status: record.Queued})
	}
	slices.SortStableFunc(slots, func(a, b record.Outcome) int { return a.Slot.Compare(b.Slot) })
	slots = slots[max(0, len(slots)-limit):]
	zone := j.plan.Schedule.Next(j.Since).Location()
	for i := range slots {
		slots[i].Slot = slots[i].Slot.In(zone)
	}
	return slots, nil
}

// skipped lists the last n slots of each of a step's skips.
func skipped(step record.JobStep, n int) (slots []record.Outcome) {
	plan, err := PlanOf(record.Job{Cron: step.Cron, TZ: step.TZ})
	for _, skip := range step.Skipped {
		slot := skippedFor(scheduler.Firing{Slot: skip.Last, Trigger: skip.Trigger}, skip.Reason)
		if skip.Count == 1 || err != nil {
			slots = append(slots, slot)
			continue
		}
		for _, slot.Slot = range plan.Schedule.Slots(skip, n) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func skippedFor(f scheduler.Firing, reason scheduler.Reason) record.Outcome {
	f.Run = ""
	return record.Outcome{Firing: f, Status: record.Skipped, Reason: string(reason), Detail: whySkipped[reason]}
}
