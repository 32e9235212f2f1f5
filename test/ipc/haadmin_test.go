//go:build integration

package ipc_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"zkfc/internal/hadoop/acl"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/lab/hadoop"
)

// controller records who asked what. It fails the failovers of the user "unlucky".
type controller chan string

func (c controller) CedeActive(_ context.Context, caller ipc.Caller, millis int32) error {
	c <- fmt.Sprintf("%s cedes %d", caller.User, millis)
	return nil
}

func (c controller) GracefulFailover(_ context.Context, caller ipc.Caller) error {
	c <- caller.User + " fails over"
	if caller.User == "unlucky" {
		return errors.New("the standby is unwell" + strings.Repeat(".", 70_000)) // More than one wrapped chunk.
	}
	return nil
}

func (c controller) want(t *testing.T, want string) {
	t.Helper()
	var calls []string
	for len(c) > 0 {
		calls = append(calls, <-c)
	}
	if got := strings.Join(calls, "; "); got != want {
		t.Errorf("the server saw %q, want %q", got, want)
	}
}

func (s *site) startController(t *testing.T) controller {
	options := ipc.ServerOptions{Authorize: acl.Administrators("admin,unlucky", "nn", acl.SystemGroups(""))}
	if s.kdc != nil {
		options.Auth = must(s.login.ServerAuth(protections))(t)
		options.ShortName = must(kerberos.ParseRules("", "", s.kdc.Realm))(t).ShortName
	}
	server, calls := ipc.NewServer(options), make(controller, 16)
	ha.RegisterZKFC(server, calls)
	listener := must(net.Listen("tcp4", s.controller))(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return calls
}

func (s *site) wantHAAdmin(t *testing.T, user string, success bool, text string) {
	t.Helper()
	output, err := s.javaAs(t, user, hadoop.HAAdmin, "-failover", "nn2", "nn1").CombinedOutput()
	if (err == nil) != success || !strings.Contains(string(output), text) {
		t.Errorf("haadmin as %s: %v, want %q in:\n%.3000s", user, err, text, output)
	}
}

func TestApacheHAAdminKerberos(t *testing.T) {
	s := newSite(t, true)
	calls := s.startController(t)
	for _, protection := range protections {
		s.set(t, "hadoop.rpc.protection", protection.String())
		s.wantHAAdmin(t, "admin", true, "successful")
		calls.want(t, "admin fails over")
	}
	s.wantHAAdmin(t, "unlucky", false, "the standby is unwell")
	calls.want(t, "unlucky fails over")
	s.wantHAAdmin(t, "guest", false, "not in dfs.cluster.administrators")
	s.set(t, "hadoop.security.authentication", "simple")
	s.wantHAAdmin(t, "admin", false, "SIMPLE authentication is not enabled")
	calls.want(t, "")
}

const cedeProgram = `
import org.apache.hadoop.ha.ZKFCProtocol;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.namenode.ha.proto.HAZKInfoProtos.ActiveNodeInfo;
import org.apache.hadoop.hdfs.tools.NNHAServiceTarget;

public class Cede {
  public static void main(String[] args) throws Exception {
    HdfsConfiguration conf = new HdfsConfiguration();
    ZKFCProtocol zkfc = new NNHAServiceTarget(conf, "ns", "nn1").getZKFCProxy(conf, 60000);
    zkfc.cedeActive(10000);
    zkfc.cedeActive(-1);
    for (byte b : ActiveNodeInfo.newBuilder().setNameserviceId("ns").setNamenodeId("nn1")
        .setHostname("h\u00f6st").setPort(8020).setZkfcPort(0).build().toByteArray()) {
      System.out.printf("%02x", b);
    }
  }
}`

func TestApacheClientsSimple(t *testing.T) {
	s := newSite(t, false)
	calls := s.startController(t)
	s.wantHAAdmin(t, "admin", true, "successful")
	s.wantHAAdmin(t, "guest", false, "not in dfs.cluster.administrators")
	calls.want(t, "admin fails over")

	s.dist = must(s.dist.Compile("Cede", cedeProgram))(t)
	javaBytes := string(must(s.javaAs(t, "nn", "Cede").Output())(t))
	calls.want(t, "nn cedes 10000; nn cedes -1")
	info := ha.ActiveNodeInfo{NameserviceID: "ns", NameNodeID: "nn1", Hostname: "höst", Port: 8020}
	if ours := fmt.Sprintf("%x", info.Marshal()); ours != javaBytes {
		t.Errorf("ActiveNodeInfo is %s, Java's is %s", ours, javaBytes)
	}
}
