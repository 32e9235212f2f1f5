package ha

import (
	"fmt"

	"zkfc/internal/hadoop/wire"
)

// ActiveNodeInfo is the content of the lock and breadcrumb znodes.
type ActiveNodeInfo struct {
	NameserviceID string
	NameNodeID    string
	Hostname      string // With Port, the NameNode's service address.
	Port          int
	ZKFCPort      int
}

// Marshal gives exactly Java's bytes, by which Apache's controller knows its
// own breadcrumb.
func (n ActiveNodeInfo) Marshal() []byte {
	return wire.Message{}.Text(1, n.NameserviceID).Text(2, n.NameNodeID).Text(3, n.Hostname).
		Int(4, int64(n.Port)).Int(5, int64(n.ZKFCPort))
}

// UnmarshalActiveNodeInfo decodes a znode's data. All five fields must be there.
func UnmarshalActiveNodeInfo(data []byte) (ActiveNodeInfo, error) {
	f, err := wire.Parse(data, wire.Delimited(1), wire.Delimited(2), wire.Delimited(3), wire.Varint(4), wire.Varint(5))
	if err != nil {
		return ActiveNodeInfo{}, fmt.Errorf("not an ActiveNodeInfo (%d bytes): %w", len(data), err)
	}
	return ActiveNodeInfo{f.Text(1), f.Text(2), f.Text(3), int(int32(f.Int(4))), int(int32(f.Int(5)))}, nil
}
