package writer

import (
	"context"
	"errors"
	"os/user"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/hadoop/wire"
	"zkfc/internal/wait"
	"zkfc/lab"
)

const clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// ClientOptions returns what it takes to call the cluster as its superuser.
func ClientOptions(c *lab.Cluster) (ipc.ClientOptions, error) {
	options := ipc.ClientOptions{ConnectTimeout: wait.Timeout{Key: "the writer's connect timeout", Duration: callTimeout}}
	if c.KDC == nil {
		me, err := user.Current()
		if err == nil {
			options.User = me.Username
		}
		return options, err
	}
	config, err := kerberos.LoadConfig(c.KDC.ConfPath)
	if err != nil {
		return options, err
	}
	login, err := kerberos.FromKeytab(config, c.KDC.Principal(lab.Superuser), c.Keytab)
	if err != nil {
		return options, err
	}
	protection, err := kerberos.ParseProtection(c.Conf()["hadoop.rpc.protection"])
	options.Auth = login.ClientAuth(kerberos.ClientOptions{ServerPattern: lab.Superuser + "/*", Protection: protection})
	return options, err
}

func mkdirs(ctx context.Context, rpc ipc.Invoker, path string) error {
	permission := wire.Message(nil).Uint(1, 0o755)
	reply, err := ipc.CallFields(ctx, rpc, "mkdirs", wire.Message(nil).Text(1, path).Bytes(2, permission).Bool(3, true))
	if err == nil && !reply.Bool(1) {
		return errors.New("mkdirs answered false for " + path)
	}
	return err
}

func deleteTree(ctx context.Context, rpc ipc.Invoker, path string) error {
	_, err := rpc.Call(ctx, "delete", wire.Message(nil).Text(1, path).Bool(2, true))
	return err
}

// list returns the names in a directory, and none if it does not exist.
func list(ctx context.Context, rpc ipc.Invoker, dir string) ([]string, error) {
	var names []string
	for after := ""; ; after = names[len(names)-1] {
		reply, err := ipc.CallFields(ctx, rpc, "getListing", wire.Message(nil).Text(1, dir).Text(2, after).Bool(3, false))
		if err != nil {
			return nil, err
		}
		page, err := wire.Parse(reply.Bytes(1))
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Repeated(1) {
			status, err := wire.Parse(entry)
			if err != nil {
				return nil, err
			}
			names = append(names, status.Text(2))
		}
		if remaining := page.Uint(2); remaining == 0 || len(names) == 0 {
			return names, nil
		}
	}
}
