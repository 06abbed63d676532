package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/skill"
	"coppice/agents/internal/tool"
)

const skillCommandTimeout = 2 * time.Minute

var skillSpec = tool.Spec{
	Name:        "Skill",
	Description: "Gives you the user's own instructions for a kind of job. When one of these fits the task, call it before you start, and follow it.\n\n",
}

type skillInput struct {
	Skill string `json:"skill" jsonschema:"The skill's name"`
	Args  string `json:"args,omitempty"`
}

func (a *actor) skillTools() tool.Set {
	if len(a.Kit.skills) == 0 {
		return nil
	}
	spec := skillSpec
	listing, complete := catalog.Listing(skill.Entries(a.Kit.plainSkills()))
	if spec.Description += listing; !complete {
		spec.Description += "\nTo search all skills, give some keywords in place of a name."
	}
	return tool.Set{tool.WithArgument(tool.New(spec, permission.Harmless, a.useSkill), func(use tool.Use) string {
		found, _ := a.Kit.findSkill(use.Text("skill")) // the call itself reports an unknown name
		return strings.TrimSpace(cmp.Or(found.Name, use.Text("skill")) + " " + use.Text("args"))
	})}
}

// skillsInUse are those that the type preloads, and those that the agent has called.
func (a *actor) skillsInUse() []kitSkill {
	inUse, called := a.preloaded(), a.past.Skills()
	if s := a.opening.Load(); s != nil {
		called = append(called, s.Name)
	}
	for _, s := range a.Kit.skills {
		if slices.Contains(called, s.Name) {
			inUse = append(inUse, s)
		}
	}
	return inUse
}

// preloaded leaves out the skills that a rule would keep the agent from calling unasked.
func (a *actor) preloaded() (skills []kitSkill) {
	policy := permission.Policy{Authority: Authority{Mode: a.Authority.Mode, Without: a.Authority.Without}, Rules: a.Kit.rules}
	for _, name := range a.Type.own.Skills {
		s, err := a.Kit.findSkill(name)
		if err == nil && policy.Decide(permission.Request{Tool: skillSpec.Name, Argument: s.Name}).Decision == rule.Allow {
			skills = append(skills, s)
		}
	}
	return skills
}

func (a *actor) preloadSkills(ctx context.Context) (string, error) {
	var texts []string
	for i, s := range a.preloaded() {
		text, err := a.expand(ctx, s, fmt.Sprintf("skill-%d", i), "")
		if _, aborted := errors.AsType[tool.Abort](err); aborted || errors.Is(err, ErrHalted) || ctx.Err() != nil {
			return "", cmp.Or(context.Cause(ctx), err)
		}
		if err != nil {
			a.note(ctx, "not preloaded: "+err.Error())
			continue
		}
		texts = append(texts, "# The skill "+s.Name+"\n\n"+text)
	}
	return paragraphs(texts...), nil
}

// expand runs the commands in a skill's text as the agent's own Bash calls.
func (a *actor) expand(ctx context.Context, s kitSkill, call, arguments string) (string, error) {
	a.opening.Store(&s)
	defer a.opening.Store(nil)
	count := 0
	return s.Expand(skill.Call{Arguments: arguments, ProjectDir: a.Workspace.Dir(), Session: a.Run, Run: func(command string) (string, error) {
		count++
		output, err := a.runCommand(ctx, fmt.Sprintf("%s/%d", call, count), command, skillCommandTimeout)
		if err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return output, nil
	}})
}

func (a *actor) useSkill(ctx context.Context, call Call, in skillInput) (tool.Output, error) {
	s, err := a.Kit.findSkill(in.Skill)
	if err != nil {
		return tool.Output{}, err
	}
	text, err := a.expand(ctx, s, call.ID, in.Args)
	if errors.Is(err, ErrHalted) {
		return tool.Output{Halt: err}, err
	}
	if err != nil {
		return tool.Output{}, err
	}
	spawn, canSpawn := a.offered.Find("Agent")
	if !s.Fork || !canSpawn {
		return tool.Output{Text: text, Skill: s.Name}, nil
	}
	brief, _ := json.Marshal(map[string]string{"description": "Follow the skill " + s.Name, "prompt": text, "subagent_type": s.Agent, "model": s.Model})
	use, err := tool.Bind(spawn, chat.Block{ID: call.ID + "/child", Name: "Agent", Input: brief})
	if err != nil {
		return tool.Output{}, err
	}
	// The child inherits what the skill forbids. What it allows stays with the skill's own commands.
	a.forking.Store(&s)
	defer a.forking.Store(nil)
	return a.guardWithin(ctx, use)
}
