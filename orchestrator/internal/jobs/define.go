package jobs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`) }) // too slow to compile at every start

// Tidy fills in a definition's defaults, and returns its plan or what is wrong with it.
func Tidy(j *record.Job, env []string) (plan scheduler.Plan, err error) {
	j.Name, j.Cron = cmp.Or(j.Name, j.ID), strings.Join(strings.Fields(strings.ToLower(j.Cron)), " ")
	j.CatchUp, j.Overlap = cmp.Or(j.CatchUp, scheduler.CatchUpOnce), cmp.Or(j.Overlap, scheduler.OverlapSkip)
	if j.TZ == "" {
		if j.TZ, err = scheduler.LocalZone(env); err != nil {
			return plan, err
		}
	}
	switch {
	case !validName().MatchString(j.Name):
		return plan, fmt.Errorf("the name %.80q is not 1 to 64 letters, digits, dots, dashes and underscores, with a letter or digit first", j.Name)
	case !slices.Contains([]scheduler.CatchUp{scheduler.CatchUpOnce, scheduler.CatchUpSkip, scheduler.CatchUpAll}, j.CatchUp):
		return plan, fmt.Errorf("catch-up is once, skip or all, not %.80q", j.CatchUp)
	case !slices.Contains([]scheduler.Overlap{scheduler.OverlapSkip, scheduler.OverlapQueue, scheduler.OverlapReplace}, j.Overlap):
		return plan, fmt.Errorf("overlap is skip, queue or replace, not %.80q", j.Overlap)
	case j.Once && j.Cron == record.Manual:
		return plan, fmt.Errorf("%s has no slot to fire once at", record.Manual)
	}
	return PlanOf(*j)
}

// PlanOf returns the plan of a tidy definition.
func PlanOf(j record.Job) (scheduler.Plan, error) {
	if j.Cron == record.Manual {
		j.Cron = "@yearly" // for the zone only: such a job is spent from the start
	}
	schedule, err := scheduler.Parse(j.Cron, j.TZ)
	return scheduler.Plan{Schedule: schedule, Once: j.Once, CatchUp: j.CatchUp, Overlap: j.Overlap}, err
}

func refuse(format string, args ...any) error { return messaging.Refusal(fmt.Sprintf(format, args...)) }

func (s *Service) put(request protocol.PutJobRequest) (protocol.JobView, error) {
	definition := request.Job
	if repeated := s.byID[definition.ID]; repeated != nil && !request.Replace {
		return repeated.view(), nil
	}
	j := s.byName[cmp.Or(definition.Name, definition.ID)]
	if j != nil {
		if !request.Replace && j.status() != finished {
			return protocol.JobView{}, refuse("there is already a job %q; remove or replace it, or choose another name", j.Name)
		}
		if err := mayChange(request.Caller, j); err != nil {
			return protocol.JobView{}, err
		}
		if !request.Replace && j.firing == nil { // only the name is taken over
			if err := s.remove(j); err != nil {
				return protocol.JobView{}, err
			}
			j = nil
		}
	}
	if request.Caller != nil {
		if err := s.authorize(&definition, *request.Caller, j); err != nil {
			return protocol.JobView{}, err
		}
	}
	j, err := s.define(j, definition, request.Env)
	if err != nil {
		return protocol.JobView{}, err
	}
	j.lent = request.Env
	return j.view(), nil
}

// define stores a definition, for a new job if j is nil. An old one keeps its id and history.
func (s *Service) define(j *job, definition record.Job, env []string) (*job, error) {
	if j != nil {
		definition.ID = j.ID
	}
	plan, err := Tidy(&definition, env)
	if err != nil {
		return nil, messaging.Refusal(err.Error())
	}
	definition.Since = time.Now()
	if j == nil {
		j = &job{}
	} else if j.Cron == definition.Cron && j.TZ == definition.TZ && j.Once == definition.Once && j.status() != finished {
		definition.Since = j.Since
	} else if err := s.settlePause(j); err != nil {
		return nil, err
	}
	if err := s.storeDefinition(definition); err != nil {
		return nil, err
	}
	s.adopt(j, definition, plan)
	return j, nil
}
