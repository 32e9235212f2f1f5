//go:build integration

package ship

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
)

type composeModel struct {
	Services map[string]struct {
		User, Pid, Restart string
		NetworkMode        string `json:"network_mode"`
		Command, DNS       []string
		Healthcheck        struct{ Test []string }
		DependsOn          map[string]any `json:"depends_on"`
		Networks           map[string]struct {
			Address string `json:"ipv4_address"`
		}
		Volumes []struct{ Type, Source string }
	}
	Volumes map[string]struct {
		Options map[string]string `json:"driver_opts"`
	}
}

// loadCompose reads the files with Compose's own loader, which checks them against its schema.
func loadCompose(t *testing.T, args ...string) (model composeModel) {
	t.Helper()
	lines := strings.Fields(run(t, checkout+"/tools", "env", "GOWORK=off", "go", "tool", "-n", "github.com/compose-spec/compose-go/v2/cmd"))
	cmd := exec.Command(lines[len(lines)-1], append([]string{"-format", "json"}, args...)...)
	cmd.Dir = checkout + "/deploy"
	r := proc.Run(cmd, "")
	must(t, r.Err)
	must(t, json.Unmarshal([]byte(r.Stdout), &model))
	return model
}

func TestComposeFile(t *testing.T) {
	services := loadCompose(t, "docker-compose.yml").Services
	for name, s := range services {
		if uid, _, _ := strings.Cut(s.User, ":"); uid == "" || uid == "0" || uid == "root" {
			t.Errorf("%s runs as root", name)
		}
		if len(s.Healthcheck.Test) == 0 && s.Restart != "no" {
			t.Errorf("%s has no health check", name)
		}
		if len(s.DNS) == 0 && s.NetworkMode == "" {
			t.Errorf("%s would ask the host's DNS servers", name)
		}
		for needed := range s.DependsOn {
			if _, ok := services[needed]; !ok {
				t.Errorf("%s depends on %s, which does not exist", name, needed)
			}
		}
		for _, volume := range s.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, id := range []string{"1", "2"} {
		node, namenode, sidecar := "service:nn"+id, services["namenode"+id], services["zkfc"+id]
		if namenode.Pid != node || sidecar.Pid != node || namenode.NetworkMode != node || sidecar.NetworkMode != node || namenode.User != sidecar.User {
			t.Errorf("zkfc%s cannot guard its NameNode", id)
		}
	}
	for line := range strings.Lines(read(t, checkout, "deploy/compose/hosts")) {
		address, host, _ := strings.Cut(line, " ")
		if name, _, _ := strings.Cut(host, "."); services[name].Networks["default"].Address != address {
			t.Errorf("%s is not at %s", name, address)
		}
	}
}

func TestComposeOverrideMountsNFSHard(t *testing.T) {
	options := loadCompose(t, "-no-interpolation", "docker-compose.yml", "docker-compose.nfs.yml").Volumes["shared-edits"].Options
	if options["type"] != "nfs" || !strings.Contains(options["o"], ",rw,hard,") {
		t.Errorf("the shared edits are mounted with %v", options)
	}
}

func TestComposeConfigurationIsValid(t *testing.T) {
	program, err := lab.Binary("zkfc")
	must(t, err)
	dist, err := hadoop.Fetch("")
	must(t, err)
	namespace, err := dist.Format(0)
	must(t, err)
	shared, name := t.TempDir(), t.TempDir()
	must(t, namespace.WriteSharedDir(shared))
	must(t, namespace.WriteNameDir(name))
	for _, id := range []string{"nn1", "nn2"} {
		cmd := exec.Command(program, "--config", filepath.Join(checkout, "deploy/compose/hadoop"),
			"-Ddfs.namenode.shared.edits.dir="+shared, "-Ddfs.namenode.name.dir="+name, "check")
		cmd.Env = []string{"NAMENODE_ID=" + id}
		must(t, proc.Run(cmd, "").Err)
	}
}
