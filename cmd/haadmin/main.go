// Command haadmin administers the NameNodes of an HA cluster. It replaces
// Apache's hdfs haadmin and adds commands of its own.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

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
	_ = isApacheCommand
	return apache.Run(ctx, apache.Env{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Config: options, Nameservice: nameservice,
	}, args)
}

func isApacheCommand(args []string) bool {
	return len(args) == 0 || strings.HasPrefix(args[0], "-") && !slices.Contains([]string{"-h", "--help", "--version"}, args[0])
}
