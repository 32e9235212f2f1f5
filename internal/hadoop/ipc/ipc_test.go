package ipc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"zkfc/internal/wait"
)

// rig joins a server and its clients with pipes, so that time can be faked.
type rig struct {
	*Server
	release chan struct{} // Ends calls of "block".
	blocked atomic.Int32
	dials   atomic.Int32
}

func newRig(t *testing.T, options ServerOptions) *rig {
	r := &rig{Server: NewServer(options), release: make(chan struct{})}
	r.Register("test", Methods{
		"echo": func(_ context.Context, _ Caller, request []byte) ([]byte, error) { return request, nil },
		"who":  func(_ context.Context, c Caller, _ []byte) ([]byte, error) { return []byte(c.User), nil },
		"fail": func(context.Context, Caller, []byte) ([]byte, error) { return nil, errors.New("no") },
		"block": func(ctx context.Context, _ Caller, _ []byte) ([]byte, error) {
			r.blocked.Add(1)
			select {
			case <-r.release:
			case <-ctx.Done():
			}
			return nil, nil
		},
	})
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) client(t *testing.T, protocol string, options ClientOptions) *Client {
	options.User = "alice"
	options.Dial = func(context.Context, string, string) (net.Conn, error) {
		r.dials.Add(1)
		near, far := net.Pipe()
		r.admit(far)
		return near, nil
	}
	c := NewClient("pipe:1", protocol, options)
	t.Cleanup(func() { c.Close() })
	return c
}

func call(ctx context.Context, c Invoker, method string) error {
	_, err := c.Call(ctx, method, nil)
	return err
}

// background starts a call and lets it get as far as it can.
func background(ctx context.Context, c Invoker, method string) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call(ctx, c, method) }()
	synctest.Wait()
	return result
}

func want(t *testing.T, err error, outcome Outcome, text string) {
	t.Helper()
	if OutcomeOf(err) != outcome || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %v (%v), want %q (%v)", err, OutcomeOf(err), text, outcome)
	}
}

func wantOK(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := wait.Timeout{Key: "some.key", Duration: d}.Context(t.Context())
	t.Cleanup(cancel)
	return ctx
}

func TestCallsShareOneConnectionAndOvertake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{})
		c := r.client(t, "test", ClientOptions{})
		slow := background(t.Context(), c, "block")
		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				sent := bytes.Repeat([]byte{byte(i)}, i*1000)
				if got, err := c.Call(t.Context(), "echo", sent); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("call %d got %d bytes, %v", i, len(got), err)
				}
			})
		}
		calls.Wait()
		close(r.release)
		wantOK(t, <-slow)
		if r.dials.Load() != 1 {
			t.Errorf("dialled %d times", r.dials.Load())
		}
	})
}

func TestRefusalsAreAnswers(t *testing.T) {
	r := newRig(t, ServerOptions{
		ShortName: func(name string) (string, error) { return strings.ToUpper(name), nil },
		Authorize: func(_ context.Context, c Caller, protocol string) error {
			if protocol == "secret" {
				return &RemoteError{ClassAccessControl, "not " + c.User + "\n\tat some.Frame"}
			}
			return nil
		},
	})
	r.Register("secret", r.protocols["test"])
	c := r.client(t, "test", ClientOptions{})
	want(t, call(t.Context(), c, "fail"), Answered, "IOException: no")
	want(t, call(t.Context(), c, "absent"), Answered, "RpcNoSuchMethodException")
	want(t, call(t.Context(), r.client(t, "absent", ClientOptions{}), "echo"), Answered, "RpcNoSuchProtocolException")
	if err := call(t.Context(), r.client(t, "secret", ClientOptions{}), "echo"); !strings.HasSuffix(fmt.Sprint(err), "not ALICE") {
		t.Errorf("got %v", err)
	}
}

func TestTimeoutNamesItsKeyAndNothingIsResent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{})
		c := r.client(t, "test", ClientOptions{})
		want(t, call(within(t, time.Second), c, "block"), Unknown, "timed out after 1s (some.key)")
		if c.Standing() != nil {
			t.Error("the connection outlived the timeout")
		}
		wantOK(t, call(t.Context(), c, "echo"))
		expired := within(t, time.Second)
		<-expired.Done()
		want(t, call(expired, c, "block"), NotSent, "some.key")
		synctest.Wait()
		if r.blocked.Load() != 1 || r.dials.Load() != 2 {
			t.Errorf("ran %d times over %d connections", r.blocked.Load(), r.dials.Load())
		}
	})
}

func TestOneTimeoutSparesOtherCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{})
		c := r.client(t, "test", ClientOptions{})
		transition := background(t.Context(), c, "block")
		want(t, call(within(t, time.Second), c, "block"), Unknown, "some.key")
		close(r.release)
		wantOK(t, <-transition)
	})
}

func TestPingsKeepAConnectionThatWouldIdleOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{})
		pinging, silent := r.client(t, "test", ClientOptions{}), r.client(t, "test", ClientOptions{PingInterval: 24 * time.Hour})
		wantOK(t, errors.Join(call(t.Context(), pinging, "echo"), call(t.Context(), silent, "echo")))
		time.Sleep(time.Hour)
		if pinging.Standing() == nil || silent.Standing() != nil {
			t.Errorf("pinging stands: %v, silent stands: %v", pinging.Standing() != nil, silent.Standing() != nil)
		}
	})
}

func TestServerLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{MaxConnections: 2, MaxHandlers: 1})
		c := r.client(t, "test", ClientOptions{})
		background(t.Context(), c, "block")
		want(t, call(t.Context(), c, "echo"), Answered, "too many calls")

		mute, far := net.Pipe()
		r.admit(far)
		want(t, call(t.Context(), r.client(t, "test", ClientOptions{}), "echo"), NotSent, "closed")
		if farewell, _ := io.ReadAll(mute); !bytes.Contains(farewell, []byte("timeout")) {
			t.Errorf("a mute client was told %q", farewell)
		}
		_, err := c.Call(t.Context(), "echo", make([]byte, MaxRequestBytes))
		want(t, err, Unknown, "exceeds the limit")
	})
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, ServerOptions{})
		c := r.client(t, "test", ClientOptions{})
		running := background(t.Context(), c, "block")
		stopped := make(chan error)
		go func() { stopped <- r.Shutdown(t.Context()) }()
		synctest.Wait()
		want(t, call(t.Context(), c, "echo"), Answered, "stopping")
		close(r.release)
		wantOK(t, errors.Join(<-running, <-stopped))
	})
}

func TestServerExitOverTCP(t *testing.T) {
	r := newRig(t, ServerOptions{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	wantOK(t, err)
	served := make(chan error)
	go func() { served <- r.Serve(listener) }()
	c := NewClient(listener.Addr().String(), "test", ClientOptions{User: "alice"})
	conn, err := c.Connect(t.Context())
	wantOK(t, err)
	wantOK(t, call(t.Context(), conn, "echo"))
	wantOK(t, errors.Join(r.Close(), <-served))
	<-conn.Done()
	want(t, call(t.Context(), conn, "echo"), NotSent, ErrPeerClosed.Error())
	c.Close()
	want(t, call(t.Context(), c, "echo"), NotSent, ErrClosed.Error())
}

func TestDialFailuresAreToldApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempt := func(dial DialFunc) error {
			c := NewClient("pipe:1", "test", ClientOptions{Dial: dial})
			defer c.Close()
			return call(t.Context(), c, "echo")
		}
		refused := attempt(func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED })
		frozen := attempt(func(context.Context, string, string) (net.Conn, error) {
			near, _ := net.Pipe()
			return near, nil
		})
		if !IsRefused(refused) || IsConnectTimeout(refused) || IsRefused(frozen) || !IsConnectTimeout(frozen) {
			t.Errorf("refused: %v; frozen: %v", refused, frozen)
		}
		want(t, frozen, NotSent, "ipc.client.connect.timeout")
	})
}
