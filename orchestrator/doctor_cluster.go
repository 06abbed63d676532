package orchestrator

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/mod/semver"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
)

const (
	// oldestNATS is the release that the tests run on.
	oldestNATS = "2.15.0"
	// streamsNeeded leaves a little room above a project's journals, its lease and its bundles.
	streamsNeeded = 20
)

// checkNATS finds nothing without a cluster. With usable unset, this clone has no daemon whose pool and jobs could be checked.
func (c *Client) checkNATS(ctx context.Context) (checks []Check, usable bool) {
	member, err := c.membership()
	if err != nil {
		return []Check{problem("nats", err.Error(), "until then this clone cannot reach its project")}, false
	} else if member.URL == "" {
		return nil, true
	}
	bus, err := messaging.Connect(member.Access)
	if err != nil {
		return []Check{problem("nats", err.Error(), "check nats.url and the files that `coppice config` shows under nats")}, false
	}
	defer bus.Close()
	s := bus.Survey(ctx)
	checks = []Check{checkServer(member.Access, s), checkRights(member.Project, bus.Role(), s)}
	if s.JetStream != nil {
		return append(checks, problem("jetstream", s.JetStream.Error(), "enable JetStream on the servers and for the account; most of a cluster's servers must be up")), false
	}
	checks = append(checks, checkLimits(s), checkSync(s))
	if s.Replicas > 0 {
		checks = append(checks, checkReplicas(s))
	}
	if slices.ContainsFunc(checks, Check.IsProblem) {
		return checks, false
	}
	if bus.Role() == messaging.Person {
		project, elsewhere, err := c.whereabouts(ctx)
		if err != nil {
			return append(checks, problem("orchestrator", err.Error(), "")), false
		} else if project != member.Project {
			return append(checks, problem("orchestrator", "the daemon was started with another nats.url or project", "`coppice daemon stop` ends it")), false
		}
		usable = !elsewhere
	}
	return append(checks, checkHolder(ctx, bus)), usable
}

func checkServer(access messaging.Access, s messaging.Survey) Check {
	detail := fmt.Sprintf("the project %s is on %s, version %s", access.Project, access.Servers(), s.Version)
	remote := slices.ContainsFunc(strings.Split(access.Servers(), ","), func(server string) bool {
		parsed, err := url.Parse(server)
		return err != nil || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback()
	})
	switch {
	case semver.Compare("v"+s.Version, "v"+oldestNATS) < 0:
		return warning("nats", detail, "upgrade to "+oldestNATS+" or newer; older servers have not been tried")
	case remote && !s.Encrypted:
		return warning("nats", detail+", without TLS", "code and transcripts cross the network as they are; give the servers a certificate, and use tls://")
	}
	return passed("nats", detail)
}

// checkRights tries a subject of each kind that the role needs, and of each that it must not have.
func checkRights(project string, role messaging.Role, s messaging.Survey) Check {
	const mend = "docs/nats-roles.conf gives people, workers and sessions their rights"
	if s.MayPublish == nil {
		return warning("rights", "the server does not tell them; unless it has roles, everyone on the cluster is trusted", mend)
	} else if s.Unlimited {
		return warning("rights", "there are no roles, so everyone on the cluster is trusted: whoever can connect can start runs and approve", mend)
	}
	own, stream := "coppice."+project+".", "coppice_"+project+"_"
	deciding := []string{own + "person.answer", own + "person.start", own + "store.runs.key.id", "$JS.API.STREAM.PURGE." + stream + "runs"}
	working := []string{own + "worker.finish", own + "store.transcripts.key.id", "$O." + stream + "bundles.M.id", "$JS.API.STREAM.MSG.GET.OBJ_" + stream + "bundles"}
	needed := []string{own + "agent.send", own + "person.hello", "$JS.API.STREAM.MSG.GET." + stream + "transcripts", "$JS.API.STREAM.MSG.GET." + stream + "lease"}
	var heard, excess []string
	switch role {
	case messaging.Person:
		heard = []string{own + "person.start", own + "worker.finish", own + "agent.send"}
		needed = slices.Concat(needed, working, deciding, []string{own + "inbox.worker.id.1", "$JS.API.STREAM.CREATE." + stream + "runs", "$JS.API.STREAM.INFO." + stream + "runs"})
	case messaging.Worker:
		needed, heard = append(needed, working...), []string{own + "attempt.roll"}
		fallthrough
	default:
		excess = slices.DeleteFunc(deciding, func(subject string) bool { return !s.MayPublish(subject) })
	}
	lacking := append(slices.DeleteFunc(needed, s.MayPublish), slices.DeleteFunc(heard, s.MaySubscribe)...)
	switch {
	case len(lacking) > 0:
		return problem("rights", fmt.Sprintf("the role %s lacks %s", role, strings.Join(lacking, ", ")), mend)
	case len(excess) > 0:
		return warning("rights", fmt.Sprintf("the role %s should not have %s", role, strings.Join(excess, ", ")), mend)
	}
	return passed("rights", "these credentials have the role "+string(role))
}

func checkLimits(s messaging.Survey) Check {
	detail := fmt.Sprintf("%s in %d stream(s); messages over %s go in parts", humanize.IBytes(uint64(s.Stored)), s.Streams, humanize.IBytes(uint64(min(s.MaxPayload, 1<<20)/2)))
	switch free := s.MaxStored - s.Stored; {
	case s.NeedsMaxBytes:
		return problem("jetstream", "the account requires a size limit on each stream, and Coppice sets none", "lift max_bytes_required")
	case s.MaxStreams > 0 && s.MaxStreams < streamsNeeded:
		return problem("jetstream", fmt.Sprintf("the account may have %d stream(s)", s.MaxStreams), fmt.Sprintf("allow %d for each project", streamsNeeded))
	case s.MaxPayload < 64<<10:
		return problem("jetstream", "the server's max_payload is "+humanize.IBytes(uint64(s.MaxPayload)), "allow 64 KiB or more")
	case s.MaxStored >= 0 && free < 1<<20:
		return problem("jetstream", "the account's storage is full: "+detail, "raise its max_file")
	case s.MaxStored >= 0 && free < 1<<30:
		return warning("jetstream", "the account has "+humanize.IBytes(uint64(free))+" of storage left", "raise its max_file; `coppice gc` removes old transcripts")
	}
	return passed("jetstream", detail)
}

func checkSync(s messaging.Survey) Check {
	const risk = "a power failure there can lose runs, mail and firings that were acknowledged; what has landed is safe in git"
	const mend = "set `sync_interval: always` in each server's jetstream block"
	var lax []string
	for _, name := range slices.Sorted(maps.Keys(s.SyncEvery)) {
		if every := s.SyncEvery[name]; every > 0 {
			lax = append(lax, fmt.Sprintf("%.20s syncs every %v", name, every))
		}
	}
	switch {
	case len(s.SyncEvery) == 0:
		return warning("sync", "the server does not show its setting; with the default, a sync every 2 minutes, "+risk, mend)
	case len(lax) > 0:
		return warning("sync", strings.Join(lax, ", ")+", so "+risk, mend)
	}
	return passed("sync", fmt.Sprintf("%d server(s) sync every write, so what was acknowledged survives a power failure", len(s.SyncEvery)))
}

func checkReplicas(s messaging.Survey) Check {
	switch {
	case len(s.Behind) > 0:
		return warning("replicas", fmt.Sprintf("of %d, these are down or behind: %s", s.Replicas, strings.Join(s.Behind, ", ")), "work stops when half are")
	case s.Replicas < 3 && s.Cluster != "":
		return warning("replicas", fmt.Sprintf("the project has %d, so it stops with one server", s.Replicas), "set nats.replicas to 3, and start the orchestrator again")
	}
	return passed("replicas", fmt.Sprintf("each record is on %d server(s)", s.Replicas))
}

func checkHolder(ctx context.Context, bus *messaging.Bus) Check {
	holder, err := bus.Holder(ctx)
	_, silent := protocol.Hello.Call(ctx, bus, protocol.None{})
	switch {
	case err != nil:
		return problem("orchestrator", err.Error(), "")
	case silent != nil:
		return warning("orchestrator", "none answers", "a person starts one with `coppice serve`")
	case !holder.Movable:
		return passed("orchestrator", holder.Place+", whose clone holds the target, so no other can take over")
	}
	return passed("orchestrator", holder.Place+"; a standby can take over")
}
