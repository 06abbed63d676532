package jobs

import (
	"fmt"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/notice"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// spending is what all firings have cost in one day of the machine's calendar.
// It is stored apart from the jobs, so that removing one refunds nothing.
type spending struct {
	day      string
	byRun    map[string]float64
	position messaging.Position
	notified bool
}

func (s spending) total() (usd float64) {
	for _, cost := range s.byRun {
		usd += cost
	}
	return usd
}

func (s *Service) openDay() error {
	today := time.Now().Format("20060102")
	if s.spending.day == today {
		return nil
	}
	costs, position, err := record.JobCosts.Read(s.ctx, s.Bus, today, 0)
	if err != nil {
		return s.stored(err)
	}
	s.spending = spending{day: today, byRun: map[string]float64{}, position: position}
	for _, cost := range costs {
		s.spending.byRun[cost.Run] = cost.USD
	}
	return nil
}

func (s *Service) storeCost(run string, usd float64) (err error) {
	if usd == 0 {
		return nil
	}
	if err := s.openDay(); err != nil {
		return err
	}
	day := &s.spending
	day.byRun[run] = usd
	day.position, err = record.JobCosts.Append(s.ctx, s.Bus, day.day, day.position, record.JobCost{Run: run, USD: usd})
	return s.stored(err)
}

// checkBudget returns a *setback once the day's budget is spent, and says so once a day.
func (s *Service) checkBudget() error {
	limit := s.config.Cron.DailyBudgetUSD
	if limit == 0 || s.spending.total() < limit {
		return nil
	}
	spent := &setback{reasonBudget, fmt.Sprintf("jobs have spent today's $%.2f (cron.daily_budget_usd)", limit)}
	if !s.spending.notified {
		s.spending.notified = true
		s.notify(notice.Notice{Event: "daily_budget", Title: "Jobs that use a model wait until tomorrow", Text: spent.detail})
	}
	return spent
}

// admitModels lowers a run's budget to what is left of the day's.
func (s *Service) admitModels(request *protocol.StartRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.openDay(); err != nil {
		return err
	}
	budget, limit := &request.Settings.Config.BudgetUSD, s.config.Cron.DailyBudgetUSD
	if left := limit - s.spending.total(); left > 0 && (*budget == 0 || left < *budget) {
		*budget = left
	}
	return s.checkBudget()
}

// spend halts a firing that goes on spending after others have used up the day's
// budget. One that has reached its own is the engine's, which lets finished work land.
func (s *Service) spend(f *firing, cost, budget float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.openDay() != nil {
		return // the daemon ends
	}
	s.spending.byRun[f.Run] = cost
	if err := s.checkBudget(); err != nil && (budget == 0 || cost < budget) {
		f.halt(err)
	}
}
