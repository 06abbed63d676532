// Package messaging carries and stores Coppice's records on NATS.
//
// A [Bus] reaches an embedded [Server], an outside cluster, or both. What travels on it is declared as
// typed constants: an [Endpoint] for requests, a [Topic] for notices, a [Journal] for durable records, a
// [WorkQueue], and [Blobs] for large content. On a cluster, a [Lease] makes one bus the only writer of its journals.
package messaging
