// Package fence runs the methods of dfs.ha.fencing.methods against a NameNode,
// each under a deadline, and tells a real fence from one that only exits 0.
package fence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"zkfc/internal/resolve"
)

// The settings behind Parse and Options, and their defaults.
const (
	MethodsKey           = "dfs.ha.fencing.methods"
	TimeoutKey           = "ha.fencing.timeout"
	SSHKeyFilesKey       = "dfs.ha.fencing.ssh.private-key-files"
	SSHConnectTimeoutKey = "dfs.ha.fencing.ssh.connect-timeout"

	DefaultTimeout           = 30 * time.Second
	DefaultSSHConnectTimeout = 30 * time.Second
)

// ErrNoMethods is Parse's error for a text that holds only blanks and comments.
var ErrNoMethods = errors.New("no fencing method is configured")

// Target is a NameNode.
type Target struct {
	Nameservice, NameNodeID string
	Host                    string // Of the service address.
	Port                    int
	// Config is the configuration as this NameNode sees it, with variables
	// unexpanded. It becomes a shell command's environment.
	Config map[string]string
}

// Options are the same for all methods. The zero value has the defaults.
type Options struct {
	Timeout           time.Duration // For each method.
	SSHKeyFiles       []string
	SSHConnectTimeout time.Duration

	// Successor is the node to be promoted, in a manual failover only. It permits
	// shell(a,b), which runs a for the successor and then b for the target.
	// Nothing else is ever run against the successor.
	Successor *Target

	Logger   *slog.Logger     // Nil is silent.
	Resolver resolve.Resolver // The zero value is the system's.
}

func (o Options) completed() Options {
	if o.Timeout <= 0 {
		o.Timeout = DefaultTimeout
	}
	if o.SSHConnectTimeout <= 0 {
		o.SSHConnectTimeout = DefaultSSHConnectTimeout
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	return o
}

func (o Options) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("not finished after %v (%s)", o.Timeout, TimeoutKey))
}

type action interface {
	fence(context.Context, Target, Options) error
	rehearse(context.Context, Target, Options) error
}

// Fencer is a parsed list of methods. It is safe for concurrent use.
type Fencer struct{ methods []method }

// Methods lists the methods in order.
func (f *Fencer) Methods() []Method {
	methods := make([]Method, len(f.methods))
	for i, m := range f.methods {
		methods[i] = m.describe(Options{})
	}
	return methods
}

// HasReal reports whether some method's success would prove that a node is fenced.
func (f *Fencer) HasReal() bool { return f.has(proves) }

// HasNoOp reports whether some method can succeed without fencing anything.
func (f *Fencer) HasNoOp() bool { return f.has(provesNothing) }

func (f *Fencer) has(e effect) bool {
	return slices.ContainsFunc(f.methods, func(m method) bool { return m.effect == e })
}

func (m method) describe(o Options) Method {
	e := m.effect
	if shell, ok := m.action.(shellFence); ok && o.Successor != nil {
		e = effectOf(shell.commands[len(shell.commands)-1])
	}
	return Method{Name: m.name, NoOp: e == provesNothing}
}

// Result is the method that succeeded. If NoOp is set, the node may well be running.
type Result struct {
	Method
	// Failures has the error of each method that was tried and failed.
	Failures []error
}

// Fence runs the methods in order until a real one succeeds. The success of a
// no-op is the result only if no real method succeeds, before or after it. An
// error means that none succeeded or ctx ended. By the time Fence returns, a
// command that was cut short has been killed along with its process group.
func (f *Fencer) Fence(ctx context.Context, target Target, options Options) (Result, error) {
	options = options.completed()
	var result Result
	for _, m := range f.methods {
		described := m.describe(options)
		if ctx.Err() != nil || (described.NoOp && result.NoOp) {
			continue
		}
		if err := m.run(ctx, target, options); err != nil {
			result.Failures = append(result.Failures, fmt.Errorf("%s: %w", m.name, err))
			continue
		}
		result.Method = described
		if !described.NoOp {
			return result, nil
		}
	}
	if err := context.Cause(ctx); err != nil {
		return Result{Failures: result.Failures}, fmt.Errorf("fencing %s was cut short: %w", target.NameNodeID, err)
	}
	if !result.NoOp {
		return result, fmt.Errorf("no method of %s could fence %s: %w", MethodsKey, target.NameNodeID, oneLine(result.Failures))
	}
	return result, nil
}

func (m method) run(ctx context.Context, target Target, options Options) error {
	ctx, cancel := options.withDeadline(ctx)
	defer cancel()
	log := options.Logger.With("method", m.name, "target", target.NameNodeID)
	options.Logger = log
	log.Info("running a fencing method")
	began := time.Now()
	if err := m.action.fence(ctx, target, options); err != nil {
		log.Warn("the fencing method failed", "error", err, "took", time.Since(began))
		return err
	}
	log.Info("the fencing method succeeded", "no_op", m.describe(options).NoOp, "took", time.Since(began))
	return nil
}

// oneLine joins one or more errors for a log line or a status sentence.
func oneLine(errs []error) error {
	joined := errs[0]
	for _, err := range errs[1:] {
		joined = fmt.Errorf("%w; %w", joined, err)
	}
	return joined
}

// Rehearsal is what could be learnt of a method without fencing.
type Rehearsal struct {
	Method
	Err error // Why the method would fail, or nil if nothing was found.
}

// Rehearse checks each method harmlessly: that ssh logs in and finds its tools,
// and that a shell command parses and its program exists. It runs no such command.
func (f *Fencer) Rehearse(ctx context.Context, target Target, options Options) []Rehearsal {
	options = options.completed()
	rehearsals := make([]Rehearsal, len(f.methods))
	for i, m := range f.methods {
		ctx, cancel := options.withDeadline(ctx)
		rehearsals[i] = Rehearsal{Method: m.describe(options), Err: m.action.rehearse(ctx, target, options)}
		cancel()
	}
	return rehearsals
}
