// Command haadmin administers the NameNodes of an HA cluster. It replaces
// Apache's hdfs haadmin and adds commands of its own.
package main

import (
	"context"
	"fmt"
	"os"

	"zkfc/internal/admin"
	"zkfc/internal/admin/apache"
	"zkfc/internal/hadoop/conf"
)

func main() { os.Exit(run(context.Background(), os.Args[1:])) }

func run(ctx context.Context, args []string) int {
	options, args, err := conf.ParseArgs(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Illegal argument:", err)
		return apache.ExitFailure
	}
	nameservice, args, err := apache.CutNameservice(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return apache.ExitFailure
	}
	env := apache.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Config: options, Nameservice: nameservice}
	if apache.Claims(args) {
		return apache.Run(ctx, env, args)
	}
	return admin.Run(ctx, admin.Env(env), args)
}
