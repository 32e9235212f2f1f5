//go:build integration

package ipc_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
	"zkfc/lab/kdc"
)

var protections = []kerberos.Protection{kerberos.Authentication, kerberos.Integrity, kerberos.Privacy}

// site is the configuration of an HA pair, of which at most nn1 ever runs.
type site struct {
	dir                  string
	dist                 *hadoop.Dist
	properties           map[string]string
	rpc, web, controller string
	kdc                  *kdc.KDC // Nil under simple authentication.
	login                *kerberos.Login
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

var check = testkit.Must

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	return ctx
}

func newSite(t *testing.T, secure bool) *site {
	ports := must(proc.FreePorts(5))(t)
	address := func(i int) string { return fmt.Sprintf("localhost:%d", ports[i]) }
	s := &site{dir: t.TempDir(), dist: must(hadoop.Fetch(""))(t), rpc: address(0), web: address(1), controller: address(2)}
	properties := map[string]string{
		"hadoop.tmp.dir":                    s.dir,
		"dfs.nameservices":                  "ns",
		"dfs.ha.namenodes.ns":               "nn1,nn2",
		"dfs.ha.namenode.id":                "nn1",
		"dfs.namenode.rpc-address.ns.nn1":   s.rpc,
		"dfs.namenode.http-address.ns.nn1":  s.web,
		"dfs.namenode.rpc-address.ns.nn2":   address(3),
		"dfs.namenode.http-address.ns.nn2":  address(4),
		"dfs.ha.zkfc.port":                  fmt.Sprint(ports[2]),
		"dfs.namenode.shared.edits.dir":     "file://" + s.dir + "/shared",
		"dfs.ha.automatic-failover.enabled": "true",
		"dfs.ha.fencing.methods":            "shell(/bin/true)",
		"dfs.ha.log-roll.period":            "-1",
	}
	if secure {
		s.kdc = must(kdc.New(s.dir+"/kdc", kdc.Options{}))(t)
		t.Cleanup(s.kdc.Stop)
		keytab := must(s.kdc.Keytab("nn.keytab", "nn/localhost", "HTTP/localhost"))(t)
		s.login = must(kerberos.FromKeytab(s.krb5(t), "nn/localhost", keytab))(t)
		s.dist = s.dist.WithFlags(s.kdc.JavaOption())
		check(t, os.WriteFile(s.dir+"/secret", []byte("cookie secret"), 0o600))
		maps.Copy(properties, map[string]string{
			"hadoop.security.authentication":                   "kerberos",
			"hadoop.rpc.protection":                            "authentication,integrity,privacy",
			"dfs.block.access.token.enable":                    "true",
			"dfs.namenode.keytab.file":                         keytab,
			"dfs.namenode.kerberos.principal":                  s.kdc.Principal("nn/_HOST"),
			"dfs.web.authentication.kerberos.principal":        s.kdc.Principal("HTTP/localhost"),
			"hadoop.http.filter.initializers":                  "org.apache.hadoop.security.AuthenticationFilterInitializer",
			"hadoop.http.authentication.type":                  "kerberos",
			"hadoop.http.authentication.kerberos.principal":    s.kdc.Principal("HTTP/localhost"),
			"hadoop.http.authentication.kerberos.keytab":       keytab,
			"hadoop.http.authentication.signature.secret.file": s.dir + "/secret",
			"ipc.client.connect.max.retries.on.sasl":           "0",
		})
	}
	s.properties = properties
	s.set(t, "fs.defaultFS", "hdfs://ns")
	check(t, hadoop.WriteLog4j(s.dir, "WARN"))
	return s
}

// set goes through the files, since Hadoop's login ignores -D.
func (s *site) set(t *testing.T, key, value string) {
	s.properties[key] = value
	check(t, hadoop.WriteXML(filepath.Join(s.dir, "core-site.xml"), s.properties))
	check(t, hadoop.WriteXML(filepath.Join(s.dir, "hdfs-site.xml"), s.properties))
}

func (s *site) krb5(t *testing.T) *kerberos.Config {
	return must(kerberos.LoadConfig(s.kdc.ConfPath))(t)
}

// javaAs prepares a Java program that runs as user.
func (s *site) javaAs(t *testing.T, user, class string, args ...string) *exec.Cmd {
	cmd := s.dist.Command(s.dir, class, args...)
	if s.kdc == nil {
		cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+user)
	} else {
		cmd.Env = append(cmd.Env, "KRB5CCNAME="+must(s.kdc.Kinit(user))(t))
	}
	return cmd
}

// nameNodeCommand runs as the user "nn", with or without Kerberos.
func (s *site) nameNodeCommand(args ...string) *exec.Cmd {
	cmd := s.dist.Command(s.dir, hadoop.NameNode, args...)
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=nn")
	return cmd
}
