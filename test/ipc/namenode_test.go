//go:build integration

package ipc_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/hadoop/namenode"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

func (s *site) startNameNode(t *testing.T, options ipc.ClientOptions) *proc.Process {
	check(t, os.Mkdir(s.dir+"/shared", 0o755))
	check(t, hadoop.Run(s.nameNodeCommand("-format", "-force", "-clusterId", "interop")))
	process := must(proc.Start(s.nameNodeCommand(), s.dir+"/namenode.log"))(t)
	t.Cleanup(process.Kill)
	client := s.haClient(t, options)
	check(t, process.WaitReady("the NameNode", func() error { return ha.NewService(client).MonitorHealth(patient(t)) }))
	return process
}

func (s *site) haClient(t *testing.T, options ipc.ClientOptions) *ipc.Client {
	client := ipc.NewClient(s.rpc, ha.ServiceProtocol, options)
	t.Cleanup(func() { client.Close() })
	return client
}

func (s *site) kerberosOptions(login *kerberos.Login, protection ...kerberos.Protection) ipc.ClientOptions {
	return ipc.ClientOptions{Auth: login.ClientAuth(kerberos.ClientOptions{ServerPrincipal: s.kdc.Principal("nn/_HOST"), Protection: protection})}
}

func wantAnswer(t *testing.T, err error, class string) {
	t.Helper()
	if !ipc.IsRemote(err, class) || ipc.OutcomeOf(err) == ipc.Unknown {
		t.Errorf("got %v, want %s with a known outcome", err, class)
	}
}

// exerciseRPC takes a standby to active and back, through every call that we make.
func (s *site) exerciseRPC(t *testing.T, options ipc.ClientOptions) {
	ctx, service, nn := patient(t), ha.NewService(s.haClient(t, options)), namenode.NewClient(s.rpc, options)
	defer nn.Close()
	wantState := func(want ha.State) {
		t.Helper()
		if got := must(service.GetServiceStatus(ctx))(t); got.State != want || !got.ReadyToBecomeActive {
			t.Fatalf("status is %+v, want %v and ready", got, want)
		}
	}
	wantState(ha.Standby)
	_, err := nn.RollEdits(ctx)
	wantAnswer(t, err, ipc.ClassStandby)
	wantAnswer(t, service.TransitionToActive(ctx, ha.ByUser), ipc.ClassAccessControl)
	if must(nn.InSafeMode(ctx))(t) {
		t.Error("an empty NameNode is in safe mode")
	}
	check(t, service.TransitionToActive(ctx, ha.ByZKFC))
	wantState(ha.Active)
	before := must(nn.TransactionID(ctx))(t)
	if first := must(nn.RollEdits(ctx))(t); first < before+2 || must(nn.TransactionID(ctx))(t) < first {
		t.Errorf("rolled from txid %d to a segment at %d", before, first)
	}
	info := must(nn.NamespaceInfo(ctx))(t)
	if info.ClusterID != "interop" || info.LayoutVersion >= 0 || !strings.HasPrefix(info.BlockPoolID, "BP-") {
		t.Errorf("namespace is %+v", info)
	}
	wantAnswer(t, service.TransitionToObserver(ctx, ha.ByUserForced), ha.ClassServiceFailed)
	check(t, service.TransitionToStandby(ctx, ha.ByZKFC))
	wantState(ha.Standby)
	// Longer than one wrapped chunk, and echoed in the answer.
	_, err = s.haClient(t, options).Call(ctx, strings.Repeat("x", 40_000), make([]byte, 100_000))
	wantAnswer(t, err, ipc.ClassNoSuchMethod)
}

func (s *site) exerciseJMX(t *testing.T, options namenode.JMXOptions) {
	ctx, jmx := patient(t), namenode.NewJMX("http://"+s.web, options)
	defer jmx.Close()
	if dirs := must(jmx.NameDirStatuses(ctx))(t); dirs.Active[s.dir+"/shared"] != "EDITS" || len(dirs.Failed) != 0 {
		t.Errorf("directories are %+v", dirs)
	}
	if nodes, blocks := must(jmx.LiveDataNodes(ctx))(t), must(jmx.TotalBlocks(ctx))(t); nodes != 0 || blocks != 0 {
		t.Errorf("%d DataNodes and %d blocks in an empty cluster", nodes, blocks)
	}
}

func TestRealNameNodeSimple(t *testing.T) {
	s, options := newSite(t, false), ipc.ClientOptions{User: "nn"}
	process := s.startNameNode(t, options)
	s.exerciseRPC(t, options)
	s.exerciseJMX(t, namenode.JMXOptions{User: "nn"})
	wantAnswer(t, ha.NewService(s.haClient(t, ipc.ClientOptions{User: "guest"})).MonitorHealth(patient(t)), ipc.ClassAccessControl)

	client := s.haClient(t, options)
	conn := must(client.Connect(patient(t)))(t)
	process.Kill()
	select {
	case <-conn.Done():
	case <-patient(t).Done():
	}
	if !errors.Is(conn.Err(), ipc.ErrPeerClosed) {
		t.Errorf("after the kill the idle connection says %v", conn.Err())
	}
	if err := ha.NewService(client).MonitorHealth(patient(t)); !ipc.IsRefused(err) {
		t.Errorf("after the kill a call says %v", err)
	}
}

func TestRealNameNodeKerberos(t *testing.T) {
	s := newSite(t, true)
	s.startNameNode(t, s.kerberosOptions(s.login))
	for _, protection := range protections {
		t.Run(protection.String(), func(t *testing.T) { s.exerciseRPC(t, s.kerberosOptions(s.login, protection)) })
	}
	t.Run("SPNEGO once, then the cookie", func(t *testing.T) {
		logins := 0
		s.exerciseJMX(t, namenode.JMXOptions{User: "nn", Negotiate: func(ctx context.Context, host string) ([]byte, error) {
			logins++
			return s.login.Negotiate(ctx, host)
		}})
		if logins != 1 {
			t.Errorf("logged in %d times", logins)
		}
	})
	t.Run("others are refused", func(t *testing.T) {
		wantAnswer(t, ha.NewService(s.haClient(t, ipc.ClientOptions{User: "nn"})).MonitorHealth(patient(t)), ipc.ClassAccessControl)
		guest := must(kerberos.FromTicketCache(s.krb5(t), must(s.kdc.Kinit("guest"))(t)))(t)
		service := ha.NewService(s.haClient(t, s.kerberosOptions(guest)))
		must(service.GetServiceStatus(patient(t)))(t)
		wantAnswer(t, service.TransitionToActive(patient(t), ha.ByZKFC), ipc.ClassAccessControl)
	})
	t.Run("new connections need no KDC", func(t *testing.T) {
		s.kdc.Stop()
		s.exerciseRPC(t, s.kerberosOptions(s.login, kerberos.Privacy))
		s.exerciseJMX(t, namenode.JMXOptions{Negotiate: s.login.Negotiate})
	})
}
