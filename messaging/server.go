package messaging

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// maxPayload lets the largest task file travel, and be stored, as one message.
const maxPayload = 30 << 20

// Server is an embedded NATS server. It opens no TCP port, and syncs every
// write to disk before it acknowledges it.
type Server struct {
	nats *server.Server
	log  *serverLog
}

// StartServer opens the store in dir. NATS does not lock that folder: the
// caller must make sure that no other process uses it.
func StartServer(dir string, logger *log.Logger) (*Server, error) {
	embedded, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: dir, SyncAlways: true,
		// The default limit follows the disk's free space at start, and stays when space is freed.
		JetStreamMaxStore: math.MaxInt64 / 2,
		MaxPayload:        maxPayload, MaxPending: 8 * maxPayload,
	})
	if err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	problems := &serverLog{logger: logger, broken: make(chan error, 1)}
	embedded.SetLogger(problems, false, false)
	embedded.Start()
	if problems.fatal != nil || !embedded.ReadyForConnections(time.Minute) {
		embedded.Shutdown()
		return nil, errors.Join(fmt.Errorf("open the store in %s: NATS did not start", dir), problems.fatal)
	}
	return &Server{nats: embedded, log: problems}, nil
}

// Connect returns a connection from within this process.
func (s *Server) Connect() (*Bus, error) {
	return connect(nats.InProcessServer(s.nats))
}

// Accept joins each connection of l to the server, until l is closed.
func (s *Server) Accept(l net.Listener) {
	for {
		outer, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go s.bridge(outer)
	}
}

// bridge exists because NATS has no listener for unix sockets.
func (s *Server) bridge(outer net.Conn) {
	inner, err := s.nats.InProcessConn()
	if err != nil {
		_ = outer.Close()
		return
	}
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either side's end is the other's too
		_ = to.Close()
	}
	go pour(inner, outer)
	pour(outer, inner)
}

// Broken delivers the error after which the store takes no more writes, such as
// a full disk. NATS does not answer such writes; only a restart cures it.
func (s *Server) Broken() <-chan error { return s.log.broken }

// Connections counts the open connections, those from Connect included.
func (s *Server) Connections() int { return s.nats.NumClients() }

// Close stops the server and waits until the store is closed.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// serverLog keeps NATS's warnings and errors, which it would otherwise drop.
type serverLog struct {
	logger *log.Logger
	fatal  error
	broken chan error
}

func (l *serverLog) Noticef(string, ...any)         {}
func (l *serverLog) Debugf(string, ...any)          {}
func (l *serverLog) Tracef(string, ...any)          {}
func (l *serverLog) Fatalf(format string, v ...any) { l.fatal = fmt.Errorf(format, v...) }

func (l *serverLog) Warnf(format string, v ...any) {
	if !strings.HasPrefix(format, "Maximum payloads") { // about our own setting, at every start
		l.logger.Printf("nats: "+format, v...)
	}
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.logger.Printf("nats: "+format, v...)
	if text := fmt.Sprintf(format, v...); strings.Contains(text, "critical write error") || strings.Contains(text, "will be DISABLED") {
		select {
		case l.broken <- errors.New("write to the store: " + text):
		default:
		}
	}
}
