package messaging

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Survey is what an outside server tells of itself and of the bus's account.
type Survey struct {
	Version string
	// Cluster is "" for a single server.
	Cluster    string
	Encrypted  bool
	MaxPayload int64
	// JetStream says why it cannot be used, if it cannot. Then the rest of this group is zero.
	JetStream error
	// The limits are negative where there is none.
	Stored, MaxStored   int64
	Streams, MaxStreams int
	// NeedsMaxBytes is set if the account refuses streams without a limit of their own.
	NeedsMaxBytes bool
	// Replicas is zero if the project has no stream yet, or this role may not ask. Behind names replicas that lag or are down.
	Replicas int
	Behind   []string
	// SyncEvery holds, by server, the time between syncs, which is zero for a sync on every write.
	// It is empty unless the server's configuration shows it under coppice.SERVERS.
	SyncEvery map[string]time.Duration
	// MayPublish and MaySubscribe are nil if the server does not tell the connection's rights. Unlimited is set if no subject is barred.
	MayPublish, MaySubscribe func(subject string) bool
	Unlimited                bool
}

func barsNothing(p *server.SubjectPermission) bool {
	return p == nil || len(p.Deny) == 0 && (len(p.Allow) == 0 || slices.Contains(p.Allow, ">"))
}

func permits(p *server.SubjectPermission, subject string) bool {
	matches := func(filter string) bool { return server.SubjectMatchesFilter(subject, filter) }
	return p == nil || (len(p.Allow) == 0 || slices.ContainsFunc(p.Allow, matches)) && !slices.ContainsFunc(p.Deny, matches)
}

// surveyPatience is for each question.
const surveyPatience = 5 * time.Second

// Survey asks a clustered bus's server, and changes nothing there.
func (b *Bus) Survey(ctx context.Context) Survey {
	c := b.cluster
	_, tlsErr := c.conn.TLSConnectionState()
	s := Survey{
		Version: c.conn.ConnectedServerVersion(), Cluster: c.conn.ConnectedClusterName(), MaxPayload: c.conn.MaxPayload(),
		Encrypted: tlsErr == nil || strings.HasPrefix(c.conn.ConnectedUrl(), "wss:"), SyncEvery: c.syncSettings(),
	}
	type userInfo struct{ Data *server.UserInfo }
	if user, err := once[userInfo](ctx, c, nats.Msg{Subject: "$SYS.REQ.USER.INFO"}, surveyPatience); err == nil && user.Data != nil {
		rights := cmp.Or(user.Data.Permissions, &server.Permissions{})
		s.MayPublish = func(subject string) bool { return permits(rights.Publish, subject) }
		s.MaySubscribe = func(subject string) bool { return permits(rights.Subscribe, subject) }
		s.Unlimited = barsNothing(rights.Publish) && barsNothing(rights.Subscribe)
	}
	account, err := once[server.JetStreamAccountStats](ctx, c, nats.Msg{Subject: "$JS.API.INFO"}, surveyPatience)
	if errors.Is(err, nats.ErrNoResponders) {
		err = errors.New("JetStream is not enabled")
	}
	if s.JetStream = err; err != nil {
		return s
	}
	info, err := once[server.StreamInfo](ctx, c, nats.Msg{Subject: "$JS.API.STREAM.INFO." + c.leaseStream().name}, surveyPatience)
	if s.Replicas = info.Config.Replicas; err == nil && info.Cluster != nil {
		for _, replica := range info.Cluster.Replicas {
			if replica.Offline || replica.Active > silence {
				s.Behind = append(s.Behind, replica.Name)
			}
		}
	}
	tier, tiered := account.Tiers["R3"]
	if s.Cluster == "" || !tiered {
		if tier, tiered = account.Tiers["R1"]; !tiered {
			tier = account.JetStreamTier
		}
	}
	s.Stored, s.MaxStored, s.NeedsMaxBytes = int64(tier.Store), tier.Limits.MaxStore, tier.Limits.MaxBytesRequired
	s.Streams, s.MaxStreams = tier.Streams, tier.Limits.MaxStreams
	return s
}

// syncSettings gathers the answers of all servers, of which it cannot know the number.
func (c *cluster) syncSettings() map[string]time.Duration {
	settings := map[string]time.Duration{}
	inbox := c.inbox + "servers"
	answers, err := c.conn.SubscribeSync(inbox)
	if err != nil {
		return settings
	}
	defer func() { _ = answers.Unsubscribe() }() // or the connection is gone
	err = c.conn.PublishRequest(subjectPrefix+"SERVERS", inbox, nil)
	for patience := surveyPatience / 2; err == nil; patience = surveyPatience / 10 {
		var msg *nats.Msg
		var answer struct{ Data server.Varz }
		if msg, err = answers.NextMsg(patience); err == nil && json.Unmarshal(msg.Data, &answer) == nil && answer.Data.JetStream.Config != nil {
			config := answer.Data.JetStream.Config
			if settings[answer.Data.Name] = config.SyncInterval; config.SyncAlways {
				settings[answer.Data.Name] = 0
			}
		}
	}
	return settings
}
