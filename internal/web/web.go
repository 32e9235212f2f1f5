// Package web is a controller's read-only HTTP side: metrics, status, probes and the status page.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/net/netutil"

	"zkfc/internal/status"
)

// Limits on clients, so that none can hold the daemon's memory or descriptors.
const (
	maxConnections = 128 // More wait in the kernel's queue.
	maxHeaderBytes = 32 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 15 * time.Second
	idleTimeout    = 75 * time.Second // Above the slowest usual scrape interval.
)

// Source is the controller. Both methods return at once, even if its loop is stuck.
type Source interface {
	Status() status.Status
	History() []status.Entry // Oldest first.
}

// Serve answers on listener until ctx ends, and then returns nil. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, source Source, protection Protection, logger *slog.Logger) error {
	defer listener.Close()
	protection.await(ctx, logger)
	if ctx.Err() != nil {
		return nil
	}
	server := &http.Server{
		Handler:        newHandler(source),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
	}
	defer server.Close()
	// Nothing here changes state, so no request is worth delaying an exit for.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	flags := &toolkit.FlagConfig{WebConfigFile: &protection.file}
	err := toolkit.Serve(netutil.LimitListener(listener, maxConnections), server, flags, logger)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serving HTTP on %s: %w", listener.Addr(), err)
}
