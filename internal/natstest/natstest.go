// Package natstest runs real NATS servers on loopback, each in a process of its own.
// The program is the test binary, which holds the server already.
package natstest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"coppice/internal/proc"
)

const configVariable = "COPPICE_TEST_NATS_CONFIG"

// A test binary that is started as a server never gets to its tests.
func init() {
	config := os.Getenv(configVariable)
	if config == "" {
		return
	}
	if err := serve(config); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// serve keeps a file that says whether JetStream works here, and ends with its parent.
func serve(config string) error {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return err
	}
	node, err := server.NewServer(options)
	if err != nil {
		return err
	}
	node.ConfigureLogger()
	node.Start()
	for parent := os.Getppid(); parent == os.Getppid(); time.Sleep(20 * time.Millisecond) {
		state := ""
		if node.ReadyForConnections(time.Millisecond) && (!node.JetStreamIsClustered() || node.JetStreamIsCurrent()) {
			state = "ready"
			if node.JetStreamIsClustered() && len(node.JetStreamClusterPeers()) > len(options.Routes) { // only the leader lists any
				state = "leader"
			}
		}
		if path := filepath.Join(filepath.Dir(config), "state"); read(path) != state {
			_ = os.WriteFile(path, []byte(state), 0o600) // the test says that the server never got ready
		}
	}
	return nil
}

func read(path string) string {
	text, _ := os.ReadFile(path) // empty until it is written
	return string(text)
}

// Options shapes a cluster.
type Options struct {
	// Nodes is one if zero.
	Nodes int
	// Config is added to each server's configuration, and Env to its environment.
	Config string
	Env    []string
}

// Cluster is one server or several. They end with the test.
type Cluster struct{ Nodes []*Node }

// Node is one server.
type Node struct {
	Name string
	// Address is where clients connect, as host:port.
	Address string

	t       testing.TB
	dir     string
	env     []string
	routes  []*Link
	process *proc.Process
}

// Start returns when JetStream answers. Servers do not tell clients of one another, so a client stays behind its proxies.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	c := &Cluster{}
	var routes []string
	for i := range max(1, o.Nodes) {
		c.Nodes = append(c.Nodes, &Node{Name: fmt.Sprintf("n%d", i+1), Address: freeAddress(t), t: t, dir: t.TempDir(), env: o.Env})
		routes = append(routes, freeAddress(t))
	}
	for i, n := range c.Nodes {
		config := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream {store_dir: %q}\n", n.Name, n.Address, n.dir)
		if len(c.Nodes) > 1 {
			config += c.route(i, routes)
		}
		if err := os.WriteFile(filepath.Join(n.dir, "nats.conf"), []byte(config+o.Config), 0o600); err != nil {
			t.Fatal(err)
		}
		n.Start()
		t.Cleanup(n.Kill)
	}
	c.AwaitReady()
	return c
}

// route leads a server's routes through proxies. It advertises one that is always cut, so that no server finds a way round them.
func (c *Cluster) route(i int, addresses []string) string {
	n := c.Nodes[i]
	nowhere := newLink(n.t, addresses[i])
	nowhere.Set(Cut)
	var urls []string
	for j, peer := range c.Nodes {
		if j != i {
			link := newLink(n.t, addresses[j])
			urls, n.routes, peer.routes = append(urls, link.URL), append(n.routes, link), append(peer.routes, link)
		}
	}
	return fmt.Sprintf("cluster {name: test, listen: %q, advertise: %q, no_advertise: true, routes: [\"%s\"]}\n",
		addresses[i], strings.TrimPrefix(nowhere.URL, "nats://"), strings.Join(urls, `", "`))
}

// SetRoutes changes all the links between this server and the others. Its clients stay connected.
func (n *Node) SetRoutes(state LinkState) {
	for _, link := range n.routes {
		link.Set(state)
	}
}

// AwaitReady returns when all servers are up to date with a leader.
func (c *Cluster) AwaitReady() {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		ready, led := 0, len(c.Nodes) == 1
		for _, n := range c.Nodes {
			state := read(filepath.Join(n.dir, "state"))
			if led = led || state == "leader"; state != "" {
				ready++
			}
			select {
			case <-n.process.Done():
				n.t.Fatalf("%s has ended:\n%s", n.Name, n.Log())
			default:
			}
		}
		if ready == len(c.Nodes) && led {
			return
		} else if time.Now().After(deadline) {
			c.Nodes[0].t.Fatalf("the servers did not get ready:\n%s", c.Nodes[0].Log())
		}
	}
}

// URL lists all the servers, as nats.url takes them.
func (c *Cluster) URL() string { return "nats://" + strings.Join(c.addresses(), ",nats://") }

func (c *Cluster) addresses() (all []string) {
	for _, n := range c.Nodes {
		all = append(all, n.Address)
	}
	return all
}

// Start starts a server that was killed again, on its store.
func (n *Node) Start() {
	log, err := os.OpenFile(filepath.Join(n.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	defer func() { _ = log.Close() }() // the server has its own descriptor
	self, err := os.Executable()
	if err == nil {
		env := append([]string{configVariable + "=" + filepath.Join(n.dir, "nats.conf")}, n.env...)
		n.process, err = proc.NewGroup(n.dir).Start(context.Background(), proc.Command{Args: []string{self}, Env: env, Stdout: log, Stderr: log})
	}
	if err != nil {
		n.t.Fatal(err)
	}
}

// Kill ends the server at once, and waits for that.
func (n *Node) Kill() {
	n.Signal(syscall.SIGKILL)
	<-n.process.Done()
	_ = os.Remove(filepath.Join(n.dir, "state")) // it may never have been written
}

// Signal pauses the server with SIGSTOP, or lets it go on with SIGCONT.
func (n *Node) Signal(signal syscall.Signal) {
	select {
	case <-n.process.Done():
	default:
		_ = syscall.Kill(n.process.PID(), signal) // it may just have ended
	}
}

// Log returns what the server has logged.
func (n *Node) Log() string { return read(filepath.Join(n.dir, "log")) }

// freeAddress picks a port below those that the system hands out, so that it stays free while its server is down.
func freeAddress(t testing.TB) string {
	for range 100 {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(20_000))); err == nil && l.Close() == nil {
			return l.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}
