package dashboard

import (
	"crypto/rand"
	"sync"
	"time"
)

const ticketLife = 5 * time.Minute

// tickets are secrets that each stand for a value, once and for a short time.
type tickets[T any] struct{ open sync.Map }

func (t *tickets[T]) issue(value T) string {
	secret := rand.Text()
	t.open.Store(secret, value)
	time.AfterFunc(ticketLife, func() { t.open.Delete(secret) })
	return secret
}

func (t *tickets[T]) redeem(secret string) (value T, valid bool) {
	stored, _ := t.open.LoadAndDelete(secret)
	value, valid = stored.(T)
	return value, valid
}
