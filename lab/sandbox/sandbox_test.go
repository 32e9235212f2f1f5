//go:build integration

package sandbox_test

import (
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/sandbox"
)

func TestMain(m *testing.M) {
	if err := sandbox.Enter(); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func TestNoRouteLeadsOutside(t *testing.T) {
	if links, err := net.Interfaces(); err != nil || links[0].Name != "lo" || links[0].Flags&net.FlagUp == 0 {
		t.Fatalf("links %v, %v", links, err)
	}
	if r := proc.Run(exec.Command("ip", "route"), ""); r.Err != nil || r.Stdout != "" {
		t.Errorf("there are routes: %+v", r)
	}
}

func TestABlockedHostHearsNothing(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	network, err := sandbox.NewNetwork()
	must(err)
	defer network.Close()
	host, err := network.AddHost(11)
	must(err)
	listener, err := net.Listen("tcp", network.Gateway()+":0")
	must(err)
	defer listener.Close()
	dial := func(limit string) proc.Result {
		target := strings.Replace(listener.Addr().String(), ":", "/", 1)
		return proc.Run(host.Wrap(exec.Command("timeout", "--foreground", limit, "bash", "-c", "exec 3<>/dev/tcp/"+target)), "")
	}
	must(host.Block(network.Gateway()))
	if r, timedOut := dial("0.5"), 124; r.ExitCode != timedOut {
		t.Errorf("while blocked: %+v", r)
	}
	must(host.Block())
	must(dial("60").Err)
}
