package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"coppice/internal/proc"
)

// patience bounds each wait for the server, which a command can suspend.
const patience = 20 * time.Second

// maxStarts bounds the tries on a machine whose sockets keep changing.
const maxStarts = 10

// instance is one life of a sandbox, seen from outside.
type instance struct {
	process *proc.Process
	control *net.UnixConn
	// life ends the server and the proxy when it ends.
	life context.Context
	kill context.CancelFunc
	// env is added to every command's.
	env []string
}

func launch(ctx context.Context, l proc.Launcher, p Policy, tools report) (*instance, error) {
	env, err := furnish(p, tools)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p.Readable = slices.Concat(p.Readable, tools.readable, []string{self, p.Dir})
	p.Writable = slices.Concat(p.Writable, []string{p.Caches})
	p.Hidden = slices.Concat(p.Hidden, tools.hidden, Secrets(p.Env), ownFolders(p.Env))
	// What is to be covered, such as another program's socket, can go before it is, and that fails
	// the start. So a failure counts only if the machine still looks the same.
	var tried []string
	var failure error
	for range maxStarts {
		wrapper, platformEnv, err := confine(p)
		if err != nil {
			return nil, err
		}
		server := slices.Concat(wrapper, []string{self, serveArgument})
		if slices.Equal(server, tried) {
			break
		}
		in := &instance{env: slices.Concat(env, platformEnv)}
		if failure = in.open(ctx, l, p, tools, server); failure == nil {
			return in, nil
		}
		if tried = server; ctx.Err() != nil {
			break
		}
	}
	return nil, failure
}

// open starts the server and its proxy.
func (in *instance) open(ctx context.Context, l proc.Launcher, p Policy, tools report, server []string) error {
	in.life, in.kill = context.WithCancel(context.WithoutCancel(ctx))
	gateway := newProxy(in.life, l, p, tools)
	listeners, err := in.boot(ctx, l, slices.Concat(server, gateway.addresses()))
	if err != nil {
		in.kill()
		return err
	}
	in.env = append(in.env, gateway.serve(listeners)...)
	return nil
}

// boot starts the server and returns the listeners that it opened on its loopback.
func (in *instance) boot(ctx context.Context, l proc.Launcher, args []string) (listeners []net.Listener, err error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	in.control = ours
	context.AfterFunc(in.life, func() { _ = ours.Close() })
	// Its environment is empty, since commands may be able to read it.
	output := proc.NewOutput(4 << 10)
	in.process, err = l.Start(in.life, proc.Command{Args: args, Dir: "/", Files: []*os.File{theirs}, Stderr: output})
	closeAll(theirs)
	if err != nil {
		return nil, err
	}
	go func() {
		<-in.process.Done()
		in.kill()
	}()
	defer context.AfterFunc(ctx, in.kill)()
	_ = ours.SetReadDeadline(time.Now().Add(patience))
	files, err := receiveFiles(ours)
	if err != nil {
		in.stop()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if said := strings.TrimSpace(output.String()); said != "" {
			return nil, errors.New(said)
		}
		return nil, fmt.Errorf("%s did not answer: %w", args[0], err)
	}
	defer closeAll(files...)
	for _, file := range files {
		listener, err := net.FileListener(file)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(in.life, func() { _ = listener.Close() })
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func (in *instance) alive() bool { return in.life.Err() == nil }

func (in *instance) stop() {
	in.kill()
	<-in.process.Done()
}
