package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/tool"
)

const maxQuestions, maxOptions = 4, 10

var questionSpec = tool.Spec{
	Name: "AskUserQuestion", Rejoin: true,
	Description: "Asks a person up to four questions and waits, perhaps for hours. They can always answer in their own words. " +
		"Use it only for a choice that is theirs, and that the task and the code do not settle.",
}

type questionsInput struct {
	Questions []question `json:"questions"`
}

type question struct {
	Question    string `json:"question"`
	Header      string `json:"header,omitempty" jsonschema:"The topic, in a word or two"`
	MultiSelect bool   `json:"multiSelect,omitempty" jsonschema:"Several options may be chosen"`
	Options     []struct {
		Label       string `json:"label"`
		Description string `json:"description,omitempty"`
	} `json:"options,omitempty"`
}

func (q question) forPerson(call string) Question {
	asked := Question{Kind: "question", Text: q.Question, Call: call}
	if q.Header != "" {
		asked.Text = q.Header + ": " + q.Question
	}
	if q.MultiSelect {
		asked.Text += " (You may choose several.)"
	}
	asked.Text = chat.Clip(asked.Text, maxShownField)
	for _, option := range q.Options {
		asked.Options = append(asked.Options, chat.Clip(strings.TrimSuffix(option.Label+": "+option.Description, ": "), maxRecordedArgument))
	}
	return asked
}

func (a *actor) askQuestions(ctx context.Context, call Call, in questionsInput) (tool.Output, error) {
	unfit := func(q question) bool { return strings.TrimSpace(q.Question) == "" || len(q.Options) > maxOptions }
	if len(in.Questions) == 0 || len(in.Questions) > maxQuestions || slices.ContainsFunc(in.Questions, unfit) {
		return tool.Output{}, fmt.Errorf("ask 1 to %d questions, none empty, each with at most %d options", maxQuestions, maxOptions)
	}
	var text strings.Builder
	for i, q := range in.Questions {
		answer, err := a.ask(ctx, q.forPerson(fmt.Sprintf("%s/%d", call.ID, i)))
		if err != nil {
			return tool.Output{}, err
		}
		if !answer.Approved {
			fmt.Fprintf(&text, "%s\nNot answered (%s). %s\nDecide for yourself, and say in your report what you chose.", q.Question, answer.By, answer.Text)
			return tool.Output{}, errors.New(text.String())
		}
		fmt.Fprintf(&text, "%s\nAnswer: %s\n\n", q.Question, answer.Text)
	}
	return tool.Output{Text: strings.TrimSpace(text.String())}, nil
}
