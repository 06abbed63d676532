package loop

import (
	"context"
	"errors"
	"fmt"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
)

// askWithMedia withdraws the latest images and documents from a request that fails. Many models
// take none, no API says which do, and one left in the transcript would fail every later request.
func (l *Loop) askWithMedia(ctx context.Context) (chat.Entry, error) {
	reply, err := l.request(ctx, l.History.Request(l.Model.ID()))
	failure, ok := errors.AsType[*chat.Error](err)
	if !ok || failure.Fault == chat.TooLong || !l.History.HasNewMedia() {
		return reply, err
	}
	notice := history.Notice(fmt.Sprintf("The images and documents of the last results cannot be shown to you, so you have only their text. "+
		"The request that held them failed: %s", failure.Message))
	notice.WithdrawsMedia = true
	if err := l.History.Append(ctx, notice); err != nil {
		return chat.Entry{}, err
	}
	return l.request(ctx, l.History.Request(l.Model.ID()))
}
