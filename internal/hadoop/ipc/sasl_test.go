package ipc

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"zkfc/internal/hadoop/wire"
)

// openSession takes as many steps as GSSAPI, and wraps chunks without changing them.
type openSession struct{ steps int }

func (s *openSession) Step([]byte) ([]byte, bool, error) {
	s.steps++
	return []byte{1}, s.steps == 3, nil
}
func (*openSession) ChunkSize() int                  { return 50 }
func (*openSession) Wrap(p []byte) ([]byte, error)   { return p, nil }
func (*openSession) Unwrap(p []byte) ([]byte, error) { return p, nil }
func (*openSession) Peer() string                    { return "bob@REALM" }

type openAuth struct{ claims string }

func (a openAuth) Principal() string                                   { return a.claims }
func (openAuth) Initiate(context.Context, ServerName) (Session, error) { return &openSession{}, nil }
func (openAuth) Name() (string, string)                                { return "nn", "host" }
func (openAuth) Accept() ServerSession                                 { return &openSession{} }

var bob = openAuth{"bob@REALM"}

func TestSASLSettlesTheCaller(t *testing.T) {
	secure, simple := newRig(t, ServerOptions{Auth: bob}), newRig(t, ServerOptions{})
	for _, c := range []*Client{
		secure.client(t, "test", ClientOptions{Auth: bob}),
		simple.client(t, "test", ClientOptions{Auth: bob, AllowSimpleFallback: true}),
	} {
		if who, err := c.Call(t.Context(), "who", make([]byte, 1000)); string(who) != "bob@REALM" {
			t.Errorf("the caller is %q, %v", who, err)
		}
	}
	want(t, call(t.Context(), simple.client(t, "test", ClientOptions{Auth: bob}), "who"), NotSent, "fallback-to-simple")
	for _, options := range []ClientOptions{{}, {Auth: openAuth{"root@REALM"}}} {
		err := call(t.Context(), secure.client(t, "test", options), "who")
		if !IsRemote(err, ClassAccessControl) && !IsRemote(err, ClassAuthorization) || OutcomeOf(err) == Unknown {
			t.Errorf("with %+v got %v", options, err)
		}
	}
}

// script is a peer that says its lines and hangs up.
type script struct {
	net.Conn
	lines io.Reader
	heard *bytes.Buffer
}

func newScript(lines []byte) script { return script{lines: bytes.NewReader(lines)} }

func (s script) Read(p []byte) (int, error) { return s.lines.Read(p) }
func (s script) Write(p []byte) (int, error) {
	if s.heard != nil {
		s.heard.Write(p)
	}
	return len(p), nil
}
func (script) Close() error                     { return nil }
func (script) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (script) SetDeadline(time.Time) error      { return nil }
func (script) SetReadDeadline(time.Time) error  { return nil }
func (script) SetWriteDeadline(time.Time) error { return nil }

func spoken(channel func(io.ReadWriter) saslChannel, messages ...saslMessage) []byte {
	var lines bytes.Buffer
	for _, message := range messages {
		_ = channel(&lines).send(message)
	}
	return lines.Bytes()
}

func byServer(stream io.ReadWriter) saslChannel { return serverChannel{stream} }
func byClient(stream io.ReadWriter) saslChannel { return clientChannel{stream} }

var offer = [][]byte{kerberosOffer("nn", "host")}

func callScript(ctx context.Context, lines []byte, auth ClientAuth) error {
	c := NewClient("script:1", "test", ClientOptions{Auth: auth, Dial: func(context.Context, string, string) (net.Conn, error) {
		return newScript(lines), nil
	}})
	defer c.Close()
	return call(ctx, c, "echo")
}

func TestServerCannotSkipItsProof(t *testing.T) {
	lines := spoken(byServer, saslMessage{state: saslNegotiate, auths: offer}, saslMessage{state: saslSuccess})
	want(t, callScript(t.Context(), lines, bob), NotSent, "out of turn")
}

func FuzzClient(f *testing.F) {
	answer := request{}.success([]byte("hello"))
	f.Add(answer, false)
	f.Add(request{callID: callIDSetup}.failure(statusFatal, detailUnauthorized, &RemoteError{"a.B", "no"}), false)
	f.Add(spoken(byServer, saslMessage{state: saslNegotiate, auths: offer}, saslMessage{state: saslChallenge},
		saslMessage{state: saslChallenge}, saslMessage{state: saslSuccess}, saslMessage{state: saslWrap, token: answer}), true)
	f.Fuzz(func(t *testing.T, lines []byte, secure bool) {
		var auth ClientAuth
		if secure {
			auth = bob
		}
		ctx := within(t, time.Minute)
		if err := callScript(ctx, lines, auth); ctx.Err() != nil {
			t.Errorf("the call outlived the connection: %v", err)
		}
	})
}

func FuzzServer(f *testing.F) {
	calls := slices.Concat(
		requestFrame(callIDContext, nil, wire.Message{}.Bytes(2, wire.Message{}.Text(1, bob.claims))),
		requestFrame(callIDPing, nil),
		requestFrame(0, nil, wire.Message{}.Text(1, "echo").Text(2, "test").Uint(3, 1), []byte("hello")))
	f.Add(append([]byte("hrpc\x09\x00\x00"), calls...), false)
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"), false)
	f.Add(append([]byte("hrpc\x09\x00\xdf"), spoken(byClient, saslMessage{state: saslNegotiate}, saslMessage{state: saslInitiate, auths: offer},
		saslMessage{state: saslResponse}, saslMessage{state: saslResponse}, saslMessage{state: saslWrap, token: calls})...), true)
	f.Fuzz(func(t *testing.T, lines []byte, secure bool) {
		options := ServerOptions{Authorize: func(_ context.Context, caller Caller, _ string) error {
			if caller.User == "" || caller.Kerberos != secure {
				t.Errorf("admitted %+v", caller)
			}
			return nil
		}}
		if secure {
			options.Auth = bob
		}
		r, peer := newRig(t, options), newScript(lines)
		close(r.release)
		peer.heard = new(bytes.Buffer)
		r.serveConn(peer)
		wantOK(t, r.Shutdown(t.Context()))
		for peer.heard.Len() > 0 {
			_, err := readResponse(peer.heard, MaxResponseBytes)
			wantOK(t, err)
		}
	})
}
