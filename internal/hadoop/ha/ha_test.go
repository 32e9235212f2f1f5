package ha

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"zkfc/internal/hadoop/ipc"
)

func TestActiveNodeInfo(t *testing.T) {
	info := ActiveNodeInfo{"ns", "nn1", "host", 8020, 8019}
	data := info.Marshal()
	if want := "\x0a\x02ns\x12\x03nn1\x1a\x04host\x20\xd4\x3e\x28\xd3\x3e"; string(data) != want {
		t.Errorf("got %x, want %x", data, want)
	}
	if got, err := UnmarshalActiveNodeInfo(data); got != info {
		t.Errorf("got %+v, %v", got, err)
	}
	for length := range data {
		if _, err := UnmarshalActiveNodeInfo(data[:length]); err == nil {
			t.Errorf("accepted the first %d bytes", length)
		}
	}
}

type complainer struct{}

func (complainer) CedeActive(_ context.Context, caller ipc.Caller, millis int32) error {
	return fmt.Errorf("%s asked for %d", caller.User, millis)
}

func (complainer) GracefulFailover(context.Context, ipc.Caller) error { return nil }

func TestZKFCProtocolKeepsTheSignOfMillis(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := ipc.NewServer(ipc.ServerOptions{})
	defer server.Close()
	RegisterZKFC(server, complainer{})
	go func() { _ = server.Serve(listener) }()
	client := ipc.NewClient(listener.Addr().String(), ZKFCProtocol, ipc.ClientOptions{User: "alice"})
	defer client.Close()

	err = NewZKFC(client).CedeActive(t.Context(), -1)
	if got, ok := errors.AsType[*ipc.RemoteError](err); !ok || *got != (ipc.RemoteError{Class: ClassServiceFailed, Message: "alice asked for -1"}) {
		t.Errorf("got %v", err)
	}
	if err := NewZKFC(client).GracefulFailover(t.Context()); err != nil {
		t.Error(err)
	}
}
