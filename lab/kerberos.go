package lab

import (
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"zkfc/internal/testkit/proc"
	"zkfc/lab/kdc"
)

// Superuser is the first part of every Hadoop daemon's principal, and the whole
// of the one whose ticket cache the cluster's commands get.
const Superuser = "hdfs"

func (c *Cluster) startKerberos() error {
	if !c.Options.Kerberos {
		return nil
	}
	port, err := proc.FreePort()
	if err != nil {
		return err
	}
	dir := filepath.Join(c.Dir, "kdc")
	if c.KDC, err = kdc.New(dir, kdc.Options{Address: hostPort(c.ServicesIP(), port), TicketLife: c.Options.TicketLife}); err != nil {
		return err
	}
	c.onClose(c.KDC.Stop)
	hosts := []string{"localhost", c.ServicesIP()}
	for _, n := range c.Nodes {
		hosts = append(hosts, n.Host)
	}
	names := []string{Superuser}
	for _, host := range hosts {
		names = append(names, Superuser+"/"+host, "HTTP/"+host)
	}
	if c.Keytab, err = c.KDC.Keytab("hadoop.keytab", names...); err != nil {
		return err
	}
	if c.TicketCache, err = c.KDC.Kinit(Superuser); err != nil {
		return err
	}
	c.Dist = c.Dist.WithFlags(c.KDC.JavaOption())
	c.Options.Env = slices.Concat(c.KDC.Env(), []string{"KRB5CCNAME=FILE:" + c.TicketCache}, c.Options.Env)
	secret := filepath.Join(dir, "http-secret")
	c.describeKerberos(secret)
	return os.WriteFile(secret, []byte(rand.Text()), 0o600)
}

func (c *Cluster) describeKerberos(httpSecret string) {
	service, web := c.KDC.Principal(Superuser+"/_HOST"), c.KDC.Principal("HTTP/_HOST")
	maps.Copy(c.base, Conf{
		"hadoop.security.authentication":                   "kerberos",
		"hadoop.rpc.protection":                            c.Options.Protection,
		"hadoop.http.authentication.signature.secret.file": httpSecret,
		"dfs.block.access.token.enable":                    "true",
		"dfs.web.authentication.kerberos.principal":        web,
		"dfs.web.authentication.kerberos.keytab":           c.Keytab,
		"ignore.secure.ports.for.testing":                  "true",
	})
	for _, daemon := range []string{"namenode", "datanode", "journalnode"} {
		c.base["dfs."+daemon+".kerberos.principal"] = service
		c.base["dfs."+daemon+".keytab.file"] = c.Keytab
	}
	// A JournalNode gives its edits only to a NameNode that has proved itself.
	for _, d := range c.JournalNodes {
		maps.Copy(d.conf, Conf{
			"dfs.journalnode.kerberos.internal.spnego.principal": web,
			// It would compare the principal with the source address, which on loopback is not the node's.
			"hadoop.security.authorization":                 "false",
			"hadoop.http.filter.initializers":               "org.apache.hadoop.security.AuthenticationFilterInitializer",
			"hadoop.http.authentication.type":               "kerberos",
			"hadoop.http.authentication.kerberos.principal": web,
			"hadoop.http.authentication.kerberos.keytab":    c.Keytab,
		})
	}
}
