package jobs

import (
	"maps"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// maxByModels bounds the jobs that agents and sessions have made, and that can still fire.
const maxByModels = 50

// mayChange lets a person or a session change any job that is not declared, and an agent none of a person's.
func mayChange(caller *protocol.JobCaller, j *job) error {
	switch {
	case j.Declared && j.step.PausedFor != undeclared:
		return refuse("job %q is declared in .coppice.yaml; change it there", j.Name)
	case caller != nil && caller.Run != "" && j.Author == nil:
		return refuse("job %q is the user's; ask them to change it", j.Name)
	}
	return nil
}

// callersRun returns an agent's run, and nothing for a session. A job that a
// model made can neither make nor start jobs, so no chain of them keeps itself going.
func (s *Service) callersRun(caller protocol.JobCaller) (record.History, error) {
	if caller.Run == "" {
		return record.History{}, nil
	}
	h, err := record.Load(s.ctx, s.Bus, caller.Run)
	if err == nil && h.Run.Job != "" && h.Run.Author != nil {
		err = refuse("this run is a firing of a job that a model made, so it may not create, change or start jobs")
	}
	return h, err
}

// authorize makes a definition the caller's: a goal, under its authority and the limits of its run.
func (s *Service) authorize(definition *record.Job, caller protocol.JobCaller, replaced *job) error {
	h, err := s.callersRun(caller)
	if err != nil {
		return err
	}
	if definition.File != "" || definition.Recipe != "" || definition.Goal == "" {
		return refuse("a job that a model makes or changes needs a prompt")
	}
	made := 0
	for _, j := range s.byID {
		if j != replaced && j.Author != nil && j.status() != finished {
			made++
		}
	}
	if made >= maxByModels {
		return refuse("agents and sessions have made %d jobs, which is the limit; delete one first", made)
	}
	definition.Author, definition.Declared, definition.Path = &caller.Author, false, ""
	switch {
	case caller.Run != "":
		definition.Flags, definition.Review, definition.Unattended = h.Settings.Flags, h.Run.Review, h.Run.Unattended
	case replaced == nil:
		definition.Flags = caller.Flags
	default:
		definition.Flags = map[string][]string{}
		maps.Copy(definition.Flags, replaced.Flags)
		delete(definition.Flags, "allow")        // those were granted for another goal
		for name, values := range caller.Flags { // the last one counts, and rules add up
			definition.Flags[name] = slices.Concat(definition.Flags[name], values)
		}
	}
	return nil
}

// mayControl also keeps a model from undoing a pause, which a person or a limit has ordered.
func (s *Service) mayControl(request protocol.ControlJobRequest, j *job) error {
	caller := request.Caller
	switch {
	case request.Action == protocol.RemoveJob:
		return mayChange(caller, j)
	case caller == nil:
		return nil
	case request.Action == protocol.PauseJob:
		return mayChange(caller, j)
	case j.step.State.Paused && (request.Action == protocol.RunJob || j.step.PausedFor != pausedByModel):
		return refuse("job %q is paused: %s", j.Name, j.step.PausedFor)
	case len(request.Payload) > 0 && j.Author == nil && caller.Run != "":
		return refuse("job %q is the user's, so an agent can pass it nothing; run it without a body", j.Name)
	}
	_, err := s.callersRun(*caller)
	return err
}
