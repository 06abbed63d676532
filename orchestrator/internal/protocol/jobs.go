package protocol

import (
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// What people ask about jobs.
const (
	PutJob     messaging.Endpoint[PutJobRequest, JobView]       = "person.job.put"
	ControlJob messaging.Endpoint[ControlJobRequest, JobReply]  = "person.job.control"
	ListJobs   messaging.Endpoint[None, JobList]                = "person.job.list"
	JobHistory messaging.Endpoint[JobRequest, []record.Outcome] = "person.job.history"
	JobToken   messaging.Endpoint[JobTokenRequest, JobTrigger]  = "person.job.token"
)

// What agents and sessions ask about jobs. They are held to the rules for a JobCaller.
const (
	AgentPutJob     messaging.Endpoint[PutJobRequest, JobView]       = "agent.job.put"
	AgentControlJob messaging.Endpoint[ControlJobRequest, JobReply]  = "agent.job.control"
	AgentListJobs   messaging.Endpoint[None, JobList]                = "agent.job.list"
	AgentJobHistory messaging.Endpoint[JobRequest, []record.Outcome] = "agent.job.history"
	// AgentRunLog describes the run with the given id.
	AgentRunLog messaging.Endpoint[string, string] = "agent.job.log"
	// PushNotice is answered with the channels that took it.
	PushNotice messaging.Endpoint[PushRequest, []string] = "agent.notice"
)

// WaitsForPerson is the engine's news that something in a run has begun to.
const WaitsForPerson messaging.Topic[PersonWanted] = "news.waits"

// PersonWanted stands for an entry in the inbox, or with Blocked, for a landing that cannot go on.
type PersonWanted struct {
	Run     string `json:"run"`
	Blocked string `json:"blocked"`
}

// BlockedActivity starts the activity of a task whose landing cannot go on.
const BlockedActivity = "blocked: "

// JobCaller is the agent or session behind a request.
type JobCaller struct {
	Author record.Author `json:"author"`
	// Run is the agent's, or "" for a session.
	Run string `json:"run"`
	// Flags is a session's, as in record.Settings.
	Flags map[string][]string `json:"flags"`
}

// PutJobRequest adds a job, or with Replace redefines the one of its name. A
// repeat is known by the job's id.
type PutJobRequest struct {
	Job     record.Job `json:"job"`
	Replace bool       `json:"replace"`
	// Env serves the job's firings while this daemon lives, and is never stored.
	Env    []string   `json:"env"`
	Caller *JobCaller `json:"caller"`
}

// JobAction is what to do with a job.
type JobAction string

// The actions.
const (
	RemoveJob JobAction = "remove"
	PauseJob  JobAction = "pause"
	ResumeJob JobAction = "resume"
	RunJob    JobAction = "run"
)

// ControlJobRequest acts on a job, which is given by name or id.
type ControlJobRequest struct {
	Job    string    `json:"job"`
	Action JobAction `json:"action"`
	// ID is the same for repeats of the request.
	ID string `json:"id"`
	// Payload is data for RunJob's firing.
	Payload []byte     `json:"payload"`
	Env     []string   `json:"env"`
	Caller  *JobCaller `json:"caller"`
}

// JobReply is the job after an action. RunJob is answered when its run has
// started, or has been queued, or cannot start, and Firing says which.
type JobReply struct {
	Job    JobView        `json:"job"`
	Firing record.Outcome `json:"firing"`
}

// JobRequest asks for the last Limit slots of a job, oldest first. Zero is as many as are kept.
type JobRequest struct {
	Job   string `json:"job"`
	Limit int    `json:"limit"`
}

// JobView is a job as it stands.
type JobView struct {
	Job   record.Job `json:"job"`
	Words string     `json:"words"`
	// Status is active, paused, or finished for a job that has fired its once.
	Status    string `json:"status"`
	PausedFor string `json:"paused_for"`
	// Next is zero if no slot will fire.
	Next    time.Time       `json:"next"`
	Running string          `json:"running"`
	Last    *record.Outcome `json:"last"`
}

// JobList has all jobs, by name.
type JobList struct {
	Jobs     []JobView `json:"jobs"`
	SpentUSD float64   `json:"spent_usd"`
	// Problems says what is wrong with declared jobs, the configuration or the listener.
	Problems []string `json:"problems"`
}

// JobTokenRequest gets a job's token. Fresh becomes it if there is none, or with Rotate.
type JobTokenRequest struct {
	Job    string `json:"job"`
	Fresh  string `json:"fresh"`
	Rotate bool   `json:"rotate"`
}

// JobTrigger says how to start a job over HTTP. URL is "" while nothing listens.
type JobTrigger struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// PushRequest is a message for the user.
type PushRequest struct {
	From string `json:"from"`
	Run  string `json:"run"`
	Text string `json:"text"`
}
