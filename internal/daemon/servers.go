package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"zkfc/internal/codes"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/wait"
	"zkfc/internal/web"
)

// serve claims this NameNode and opens the RPC and HTTP ports. The returned function closes them.
func (d *Daemon) serve(ctx, stop context.Context) (func(), error) {
	server := ipc.NewServer(d.rpc)
	ha.RegisterZKFC(server, d)
	control.Register(server, d)
	closeServers := func() {
		lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(lastAnswers) // Callers that are cut off see a closed connection.
	}

	if d.guard.Inherited().Restarts > 0 {
		// A predecessor that is stuck on a mount may hold the ports for long, and the lease cannot wait.
		go func() {
			for d.listen(ctx, server) != nil && wait.For(ctx, 100*time.Millisecond, nil) {
			}
		}()
		return closeServers, nil
	}
	for logged := false; ; logged = true {
		_, err := d.network.OwnAddress(stop, d.local.Self.Service.Host)
		if err == nil {
			return closeServers, d.listen(ctx, server)
		}
		if !logged {
			codes.DNS.Log(d.log, "waiting for DNS before doing anything", "error", err)
		}
		if !wait.For(stop, time.Second, nil) {
			return nil, err
		}
	}
}

func (d *Daemon) listen(ctx context.Context, server *ipc.Server) (err error) {
	var opened []net.Listener
	closeAll := func() {
		for _, listener := range opened {
			_ = listener.Close()
		}
	}
	open := func(what string, listen func() (net.Listener, error)) {
		if err != nil {
			return
		}
		var listener net.Listener
		if listener, err = listen(); errors.Is(err, syscall.EADDRINUSE) {
			err = fmt.Errorf("%s is taken: is another controller running for %s? (%w)", what, d.local.Self.ID, err)
		} else if err != nil {
			err = fmt.Errorf("opening %s: %w", what, err)
		} else {
			opened = append(opened, listener)
		}
	}
	// The abstract socket catches a second controller that was given other ports.
	open("this NameNode's lock", func() (net.Listener, error) {
		ip, err := d.network.OwnAddress(ctx, d.local.Self.Service.Host)
		if err != nil {
			return nil, err
		}
		return net.Listen("unix", fmt.Sprintf("@zkfc/%s/%d", ip, d.local.Self.Service.Port))
	})
	open("dfs.ha.zkfc.port", func() (net.Listener, error) { return d.network.Listen(ctx, d.local.RPCBind) })
	open("ha.http.address", func() (net.Listener, error) { return d.network.Listen(ctx, d.local.HTTPBind) })
	if err != nil {
		closeAll()
		return err
	}
	context.AfterFunc(ctx, closeAll)
	d.log.Info("listening", "rpc", opened[1].Addr(), "http", opened[2].Addr())
	go func() { d.serverEnded(ctx, "RPC", server.Serve(opened[1])) }()
	go func() { d.serverEnded(ctx, "HTTP", web.Serve(ctx, opened[2], d, d.web, d.log)) }()
	return nil
}

// serverEnded only logs: the NameNode is better off with a controller that cannot be asked than with none.
func (d *Daemon) serverEnded(ctx context.Context, name string, err error) {
	if err != nil && ctx.Err() == nil {
		d.log.Error("the "+name+" server has stopped", "error", err)
	}
}
