// Package namenode asks a NameNode about its edit log, storage and readiness,
// over RPC and over its JMX servlet.
package namenode

import (
	"context"
	"errors"
	"fmt"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/wire"
)

// Both protocols are served on the client and service ports, not the lifeline port.
const (
	ServerProtocol = "org.apache.hadoop.hdfs.server.protocol.NamenodeProtocol"
	ClientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
)

const safeModeGet = 3

// NamespaceInfo identifies a namespace.
type NamespaceInfo struct {
	ClusterID     string
	BlockPoolID   string
	NamespaceID   int32
	LayoutVersion int32
}

// Client keeps a connection for each protocol, opened at first use, because a
// NameNode authorizes a connection for one protocol.
type Client struct{ server, client *ipc.Client }

// NewClient does no I/O.
func NewClient(address string, options ipc.ClientOptions) *Client {
	return &Client{ipc.NewClient(address, ServerProtocol, options), ipc.NewClient(address, ClientProtocol, options)}
}

// Close ends both connections.
func (c *Client) Close() error { return errors.Join(c.server.Close(), c.client.Close()) }

// TransactionID is the last txid applied or assigned. A standby answers too.
func (c *Client) TransactionID(ctx context.Context) (int64, error) {
	reply, err := ipc.CallFields(ctx, c.server, "getTransactionId", nil, wire.Varint(1))
	return reply.Int(1), err
}

// RollEdits has an active NameNode begin a segment, and returns its first txid.
func (c *Client) RollEdits(ctx context.Context) (int64, error) {
	reply, err := ipc.CallFields(ctx, c.client, "rollEdits", nil, wire.Varint(1))
	return reply.Int(1), err
}

// InSafeMode asks without changing anything. A standby answers too.
func (c *Client) InSafeMode(ctx context.Context) (bool, error) {
	request := wire.Message{}.Uint(1, safeModeGet).Bool(2, false)
	reply, err := ipc.CallFields(ctx, c.client, "setSafeMode", request, wire.Varint(1))
	return reply.Bool(1), err
}

// NamespaceInfo calls versionRequest, which takes the namesystem's read lock.
func (c *Client) NamespaceInfo(ctx context.Context) (NamespaceInfo, error) {
	reply, err := ipc.CallFields(ctx, c.server, "versionRequest", nil, wire.Delimited(1))
	if err != nil {
		return NamespaceInfo{}, err
	}
	info, err := wire.Parse(reply.Bytes(1), wire.Delimited(3), wire.Delimited(4))
	if err != nil {
		return NamespaceInfo{}, fmt.Errorf("namespace in the reply to versionRequest: %w", err)
	}
	storage, err := wire.Parse(info.Bytes(4), wire.Varint(1), wire.Varint(2), wire.Delimited(3), wire.Varint(4))
	if err != nil {
		return NamespaceInfo{}, fmt.Errorf("storage in the reply to versionRequest: %w", err)
	}
	return NamespaceInfo{
		ClusterID: storage.Text(3), BlockPoolID: info.Text(3),
		NamespaceID: int32(storage.Uint(2)), LayoutVersion: int32(storage.Uint(1)),
	}, nil
}
