package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
	"coppice/internal/lazy"
)

// open starts the conversation, or takes it up. The agent is offered no files and no terminal: it has its own.
func (s *session) open(ctx context.Context, conn rpc.Conn) error {
	hello, err := rpc.Call[acp.InitializeResponse](ctx, conn, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "coppice", Version: "1"}})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return &runner.Error{Message: fmt.Sprintf("it speaks version %d of ACP, and Coppice version %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)}
	}
	options, err := s.enter(ctx, conn, hello.AgentCapabilities)
	if err != nil {
		return err
	}
	s.Host.Began(string(s.id))
	return s.chooseModel(ctx, conn, options)
}

func (s *session) enter(ctx context.Context, conn rpc.Conn, can acp.AgentCapabilities) ([]acp.SessionConfigOption, error) {
	servers := []acp.McpServer{{Stdio: &acp.McpServerStdio{
		Name: runner.ServerName, Command: s.Tools.Command[0], Args: s.Tools.Command[1:], Env: []acp.EnvVariable{},
	}}}
	if s.id = acp.SessionId(s.Conversation); s.id == "" {
		opened, err := rpc.Call[acp.NewSessionResponse](ctx, conn, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: s.Workspace.Dir(), McpServers: servers})
		s.id = opened.SessionId
		return opened.ConfigOptions, err
	}
	method := acp.AgentMethodSessionResume
	if can.SessionCapabilities.Resume == nil {
		if method = acp.AgentMethodSessionLoad; !can.LoadSession {
			return nil, &runner.Error{Fault: runner.Forgotten, Message: "it cannot take up a conversation"}
		}
	}
	// The two methods have the same fields.
	opened, err := rpc.Call[acp.LoadSessionResponse](ctx, conn, method, acp.LoadSessionRequest{SessionId: s.id, Cwd: s.Workspace.Dir(), McpServers: servers})
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		if fault := s.program.classify(refusal); fault.Fault == runner.Failed || fault.Fault == runner.Faltered {
			return nil, &runner.Error{Fault: runner.Forgotten, Message: fault.Message}
		}
	}
	return opened.ConfigOptions, err
}

// chooseModel fails rather than run on another model than the one that was asked for.
func (s *session) chooseModel(ctx context.Context, conn rpc.Conn, options []acp.SessionConfigOption) (err error) {
	i := slices.IndexFunc(options, func(o acp.SessionConfigOption) bool {
		return o.Select != nil && orZero(o.Select.Category) == acp.SessionConfigOptionCategoryModel
	})
	if i >= 0 {
		s.model = string(options[i].Select.CurrentValue)
	}
	switch {
	case s.Model == "" || s.Model == s.model:
		return nil
	case i >= 0:
		_, err = rpc.Call[json.RawMessage](ctx, conn, acp.AgentMethodSessionSetConfigOption,
			acp.SetSessionConfigOptionValueId{SessionId: s.id, ConfigId: options[i].Select.Id, Value: acp.SessionConfigValueId(s.Model)})
	default: // from before ACP had options; Gemini CLI has it
		_, err = rpc.Call[json.RawMessage](ctx, conn, "session/set_model", map[string]string{"sessionId": string(s.id), "modelId": s.Model})
	}
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		return &runner.Error{Message: fmt.Sprintf("it cannot use the model %s: %s", s.Model, wordsOf(refusal))}
	}
	s.model = s.Model
	return err
}

const authRequired = -32000

// ACP has a code for a missing login and none for a limit. Some agents
// give an HTTP status as the code, and others only their provider's words.
var (
	saysLoggedOut = lazy.Regexp(`(?i)unauthori[sz]ed|authentication (required|failed)|(invalid|incorrect) (x-)?api.key|api key not valid|token (has )?expired`)
	saysLimited   = lazy.Regexp(`(?i)(usage|rate).limit|too many requests|current quota|resource.exhausted|overloaded`)
)

func (r Runner) classify(refusal *acp.RequestError) *runner.Error {
	words := wordsOf(refusal)
	switch {
	case refusal.Code == authRequired, refusal.Code == http.StatusUnauthorized, saysLoggedOut().MatchString(words):
		return &runner.Error{Fault: runner.LoggedOut, Message: words + "; " + cmp.Or(r.login, "start the program yourself, and log in")}
	case refusal.Code == http.StatusTooManyRequests, saysLimited().MatchString(words):
		return &runner.Error{Fault: runner.Limited, Message: words}
	case strings.Contains(words, openCodeFault):
		return &runner.Error{Fault: runner.Faltered, Message: words}
	}
	return &runner.Error{Message: words}
}

func wordsOf(refusal *acp.RequestError) string {
	if len(refusal.Data) == 0 {
		return refusal.Message
	}
	return refusal.Message + ": " + cmp.Or(rpc.Decode[struct{ Details string }](refusal.Data).Details, string(refusal.Data))
}
