package agents

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/grade"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/shell"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
	"coppice/internal/sandbox"
	"coppice/internal/suggest"
)

// Verdict is what the rules and the mode say of a call.
type Verdict struct {
	// Decision is allow, ask or deny.
	Decision string
	// Rule and Source are those of the rule that decided. Where none did, Source alone names what did.
	Rule, Source string
	Why          string
	// Suggest is the narrowest allow rule that would cover the call, if any can.
	Suggest string
}

var builtinToolNames = strings.Fields("Read Glob Grep LS Write Edit MultiEdit NotebookRead NotebookEdit LSP WebFetch WebSearch Bash Monitor AskUserQuestion EnterPlanMode ExitPlanMode TaskOutput TaskStop Agent EnterWorktree ExitWorktree")

// effects holds those of the tools that are not harmless.
var effects = map[string]permission.Effect{
	"Read": permission.ReadsFiles, "Glob": permission.ReadsFiles, "Grep": permission.ReadsFiles, "LS": permission.ReadsFiles,
	"Write": permission.WritesFiles, "Edit": permission.WritesFiles, "MultiEdit": permission.WritesFiles,
	"NotebookRead": permission.ReadsFiles, "NotebookEdit": permission.WritesFiles, "LSP": permission.ReadsFiles,
	"WebFetch": permission.Network, "WebSearch": permission.Network,
	"Bash": permission.RunsCommands, "AskUserQuestion": permission.AsksPerson, "ExitPlanMode": permission.AsksPerson,
}

func (k *Kit) allToolNames() []string {
	names := slices.Clone(builtinToolNames)
	for _, name := range tool.Set(k.sources.Tools).Names() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// problem says why a rule can match nothing, or is "".
func (k *Kit) problem(r rule.Rule, servers []string) string {
	if r.Tool() == chat.UseTool {
		return "rules judge the tool that UseTool calls, so name that one"
	}
	if strings.ContainsRune(r.Text, '\u00a0') && !r.Approved {
		return "it holds a no-break space, which matches no ordinary one"
	}
	return r.Problem(servers, k.allToolNames()...)
}

// ToolNames lists the tools that neither a deny rule nor the disallowedTools of t withhold.
func (k *Kit) ToolNames(t Type) []string {
	policy, names := permission.Policy{Rules: k.rules}, k.allToolNames()
	policy.Without = t.own.DisallowedTools
	if len(k.skills) > 0 {
		names = append(names, skillSpec.Name)
	}
	if len(k.servers) > 0 {
		names = append(names, listResourcesSpec.Name, readResourceSpec.Name)
	}
	for _, server := range k.servers { // only a server that has started can name its tools
		names = append(names, "mcp__"+server.Name+"__*")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !policy.Offers(name, effects[name]) })
}

// places are those of an agent whose folder is worktree.
func (k *Kit) places(worktree string, hidden []string, own ...string) permission.Places {
	root := k.sources.Root
	if root != "" { // as in the sandbox
		hidden = slices.Concat(hidden, []string{filepath.Join(root, ".git"), filepath.Join(root, ".env")})
	}
	return permission.Places{Worktree: worktree, Checkout: root, Home: k.home(), Own: own, Open: k.open, Hidden: hidden}.Settled()
}

func (k *Kit) policy(authority Authority, places permission.Places) permission.Policy {
	authority.Mode = permission.Mode(authority.Mode)
	return permission.Policy{Authority: authority, Rules: k.rules, Unconfined: k.unconfined, Places: places}
}

// checkoutPolicy judges calls as if the user's checkout were an agent's worktree.
func (k *Kit) checkoutPolicy(ctx context.Context, authority Authority, confined bool) permission.Policy {
	root := k.sources.Root
	p := k.policy(authority, k.places(root, sandbox.Secrets(k.sources.Env)))
	p.Confined = confined
	p.Shell = grade.Shell{Dir: root, Root: root, Home: k.home(), Alias: func(dir, name string) string {
		return shell.Alias(ctx, proc.NewGroup("alias "+rand.Text()), proc.Command{Dir: dir, Env: k.sources.Env}, name)
	}}
	return p
}

// Check judges a call of a tool with its command, path or other argument, and runs no hook.
func (k *Kit) Check(authority Authority, confined bool, name, argument string) (Verdict, error) {
	request := permission.Request{Tool: name, Effect: effects[name], Argument: argument}
	switch named, err := rule.Parse(rule.Deny, name, ""); {
	case name == rule.Unsandboxed:
		request = permission.Request{Tool: "Bash", Effect: permission.RunsCommands, Input: map[string]json.RawMessage{"dangerouslyDisableSandbox": []byte("true")}}
	case strings.HasPrefix(name, "mcp__"):
		request.Effect = permission.External
	case err != nil || !named.Bare() || k.problem(named, nil) != "":
		return Verdict{}, fmt.Errorf("there is no tool %q; try %s", name, cmp.Or(suggest.Nearest(name, k.allToolNames()), "one that `coppice permissions` lists"))
	}
	if request.Effect == permission.RunsCommands || name == "Monitor" {
		if request.Argument, request.Command = "", argument; strings.TrimSpace(argument) == "" {
			return Verdict{}, errors.New("give the command to check")
		}
	}
	v := k.checkoutPolicy(context.Background(), authority, confined).Decide(request)
	if v.Decision == rule.Ask && authority.Mode == permission.DontAsk {
		v.Decision, v.Why = rule.Deny, "mode dontAsk denies what would ask, and "+v.Why
	}
	return Verdict{Decision: v.Decision, Rule: v.Rule, Source: v.Source, Why: v.Why, Suggest: v.Suggest}, nil
}

// Call uses a tool for a session, whose own client does the asking. Deny rules and
// plan mode hold, and the input and the result are checked as an agent's are.
func (k *Kit) Call(ctx context.Context, t Tool, call Call, input json.RawMessage) (text string, err error) {
	dispatcher := tool.Dispatcher{
		Tools: tool.Set{t},
		Guard: func(ctx context.Context, use tool.Use) (tool.Output, error) {
			policy := k.checkoutPolicy(ctx, call.Authority, true)
			if v := policy.Decide(use.Request); v.Decision == rule.Deny {
				return tool.Output{}, refusal(v, "")
			}
			return use.Run(ctx, call.Authority, tool.Terms{Delegate: k.delegator(policy)})
		},
		Record: func(_ context.Context, results ...Entry) error {
			if results[0].Failed {
				return errors.New(results[0].Body)
			}
			text = results[0].Body
			return nil
		},
	}
	err = dispatcher.Run(ctx, []chat.Block{{ID: call.ID, Name: tool.SpecOf(t).Name, Input: input}})
	return text, err
}
