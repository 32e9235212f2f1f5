package ipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"zkfc/internal/hadoop/wire"
)

// Limits on one frame.
const (
	MaxRequestBytes  = 1 << 20
	MaxResponseBytes = 16 << 20
	// MaxSASLBytes covers a handshake token with a large Active Directory
	// ticket, and a wrapped chunk.
	MaxSASLBytes = 256 << 10
)

const (
	magic           = "hrpc"
	ipcVersion      = 9
	protocolVersion = 1
	authNone        = 0x00
	authSASL        = 0xDF
	kindProtobuf    = 2
	noRetryCount    = -1

	callIDSetup   = -1
	callIDContext = -3
	callIDPing    = -4
	callIDSASL    = -33
)

const (
	statusSuccess = 0
	statusError   = 1
	statusFatal   = 2
)

const (
	detailApplication     = 1
	detailNoSuchMethod    = 2
	detailNoSuchProtocol  = 3
	detailServer          = 4
	detailProtocolVersion = 6
	detailInvalidHeader   = 12
	detailIPCVersion      = 14
	detailUnauthorized    = 15
)

// makeFrame joins messages, each after its varint length, under one 4-byte length.
func makeFrame(messages ...[]byte) []byte {
	frame := make([]byte, 4, 128)
	for _, message := range messages {
		frame = protowire.AppendBytes(frame, message)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// readFrame returns a frame's content. Memory grows with the bytes that
// arrive, not with the length that the peer claims.
func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length > limit {
		return nil, fmt.Errorf("frame of %d bytes exceeds the limit of %d: is this a Hadoop IPC peer?", length, limit)
	}
	frame, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err == nil && len(frame) < int(length) {
		err = io.ErrUnexpectedEOF
	}
	return frame, err
}

func cutMessage(frame []byte) (message, rest []byte, err error) {
	message, size := protowire.ConsumeBytes(frame)
	if size < 0 {
		return nil, nil, errors.New("frame ends inside a message")
	}
	return message, frame[size:], nil
}

func cutFields(frame []byte, required ...wire.Need) (fields wire.Fields, rest []byte, err error) {
	message, rest, err := cutMessage(frame)
	if err != nil {
		return nil, nil, err
	}
	fields, err = wire.Parse(message, required...)
	return fields, rest, err
}

// request is a frame from a client.
type request struct {
	callID     int32
	clientID   []byte
	retryCount int64
	rest       []byte // The messages after the header.
}

func requestFrame(callID int32, clientID []byte, messages ...[]byte) []byte {
	retryCount := int64(0)
	if callID < 0 {
		retryCount = noRetryCount
	}
	header := wire.Message{}.Uint(1, kindProtobuf).Uint(2, 0).
		Sint(3, int64(callID)).Bytes(4, clientID).Sint(5, retryCount)
	return makeFrame(append([][]byte{header}, messages...)...)
}

func readRequest(r io.Reader, limit uint32) (request, error) {
	frame, err := readFrame(r, limit)
	if err != nil {
		return request{}, err
	}
	header, rest, err := cutFields(frame, wire.Varint(1), wire.Varint(3), wire.Delimited(4))
	if err != nil {
		return request{}, fmt.Errorf("request header: %w", err)
	}
	if header.Uint(1) != kindProtobuf || header.Uint(2) != 0 {
		return request{}, fmt.Errorf("unsupported RPC kind %d or operation %d", header.Uint(1), header.Uint(2))
	}
	return request{int32(header.Sint(3)), header.Bytes(4), header.Sint(5), rest}, nil
}

func (r request) responseHeader(status uint64) wire.Message {
	return wire.Message{}.Uint(1, uint64(uint32(r.callID))).Uint(2, status).Uint(3, ipcVersion).
		Bytes(7, r.clientID).Sint(8, r.retryCount)
}

func (r request) success(body []byte) []byte {
	return makeFrame(r.responseHeader(statusSuccess), body)
}

func (r request) failure(status, detail uint64, e *RemoteError) []byte {
	return makeFrame(r.responseHeader(status).Text(4, e.Class).Text(5, e.Message).Uint(6, detail))
}

// response is a frame from a server.
type response struct {
	callID int32
	status uint64
	detail uint64
	body   []byte
	err    error // A *RemoteError unless the status is success.
}

func readResponse(r io.Reader, limit uint32) (response, error) {
	frame, err := readFrame(r, limit)
	if err != nil {
		return response{}, err
	}
	header, rest, err := cutFields(frame, wire.Varint(1), wire.Varint(2))
	if err != nil {
		return response{}, fmt.Errorf("response header: %w", err)
	}
	reply := response{callID: int32(header.Uint(1)), status: header.Uint(2), detail: header.Uint(6)}
	if reply.status != statusSuccess {
		reply.err = &RemoteError{Class: header.Text(4), Message: header.Text(5)}
		return reply, nil
	}
	reply.body, _, err = cutMessage(rest)
	return reply, err
}
