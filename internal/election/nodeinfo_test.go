package election

import (
	"strings"
	"testing"

	"zkfc/internal/hadoop/ha"
)

func TestOurZnodesHoldNoNameThatTheJVMCannotResolve(t *testing.T) {
	for private, host := range map[bool]string{true: "127.0.0.11", false: "private.test"} {
		config := testConfig()
		config.PrivateDNS = private
		info, err := ha.UnmarshalActiveNodeInfo(newNodeInfos(config).own(t.Context()))
		want := ha.ActiveNodeInfo{NameserviceID: "ns", NameNodeID: "nn1", Hostname: host, Port: 8020, ZKFCPort: 8019}
		if err != nil || info != want {
			t.Errorf("with private DNS %v: got %+v, %v", private, info, err)
		}
	}
}

func TestBreadcrumbsAreExplained(t *testing.T) {
	nodes := newNodeInfos(testConfig())
	crumb := func(id, host string, port int) []byte {
		return ha.ActiveNodeInfo{NameserviceID: "ns", NameNodeID: id, Hostname: host, Port: port, ZKFCPort: 8019}.Marshal()
	}
	for _, c := range []struct {
		data          []byte
		node, problem string
	}{
		{crumb("nn2", "127.0.0.12", 8020), "nn2", ""},
		{crumb("nn1", "private.test", 8020), "nn1", ""},
		{crumb("nn2", "private.test", 8020), "nn2", "is now configured at 127.0.0.12:8020"},
		{crumb("nn2", "127.0.0.12", 9000), "nn2", "is now configured at"},
		{crumb("nn7", "127.0.0.12", 8020), "", "not in this configuration"},
		{nil, "", "is empty"},
		{[]byte("junk"), "", "cannot be read"},
	} {
		got := nodes.examine(t.Context(), c.data)
		if got.Node != c.node || (got.Problem == "") != (c.problem == "") || !strings.Contains(got.Problem, c.problem) {
			t.Errorf("%q: got %+v", c.data, got)
		}
	}
}
