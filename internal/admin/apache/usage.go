package apache

import (
	"context"
	"fmt"
	"strings"

	"zkfc/internal/settings"
)

// The texts in this file reach standard output, so they are Apache's to the byte.

const (
	usagePrefix = "Usage: haadmin [-ns <nameserviceId>]"

	genericUsage = `Generic options supported are:
-conf <configuration file>        specify an application configuration file
-D <property=value>               define a value for a given property
-fs <file:///|hdfs://namenode:port> specify default filesystem URL to use, overrides 'fs.defaultFS' property from configurations.
-jt <local|resourcemanager:port>  specify a ResourceManager
-files <file1,...>                specify a comma-separated list of files to be copied to the map reduce cluster
-libjars <jar1,...>               specify a comma-separated list of jar files to be included in the classpath
-archives <archive1,...>          specify a comma-separated list of archives to be unarchived on the compute machines

The general command line syntax is:
command [genericOptions] [commandOptions]
`

	// moreCommands goes to standard error only.
	moreCommands = "Run haadmin --help for status, doctor and the other commands."
)

type command struct {
	name, arguments, help string
	flags                 []string
	ids                   int
	run                   func(*invocation, context.Context, []*settings.Node) error // Nil for -help.
}

// commands is in the order of the usage text.
var commands = []*command{
	{
		name: "-checkHealth", arguments: "<serviceId>", ids: 1, run: (*invocation).checkHealth,
		help: "Requests that the service perform a health check.\n" +
			"The HAAdmin tool will exit with a non-zero exit code\nif the check fails.",
	},
	{
		name: "-failover", arguments: "[--forcefence] [--forceactive] <serviceId> <serviceId>", ids: 2,
		flags: []string{forceFence, forceActive, forceManual}, run: (*invocation).failover,
		help: "Failover from the first service to the second.\n" +
			"Unconditionally fence services if the --forcefence option is used.\n" +
			"Try to failover to the target service even if it is not ready if the --forceactive option is used.",
	},
	{
		name: "-getAllServiceState", run: (*invocation).getAllServiceState,
		help: "Returns the state of all the services",
	},
	{
		name: "-getServiceState", arguments: "<serviceId>", ids: 1, run: (*invocation).getServiceState,
		help: "Returns the state of the service",
	},
	{
		name: "-help", arguments: "<command>",
		help: "Displays help on the specified command",
	},
	{
		name: "-transitionToActive", arguments: "[--forceactive] <serviceId>", ids: 1,
		flags: []string{forceActive, forceManual}, run: (*invocation).transitionToActive,
		help: "Transitions the service into Active state",
	},
	{
		name: "-transitionToObserver", arguments: "<serviceId>", ids: 1,
		flags: []string{forceManual}, run: (*invocation).transitionToObserver,
		help: "Transitions the service into Observer state",
	},
	{
		name: "-transitionToStandby", arguments: "<serviceId>", ids: 1,
		flags: []string{forceManual}, run: (*invocation).transitionToStandby,
		help: "Transitions the service into Standby state",
	},
}

func findCommand(name string) *command {
	for _, c := range commands {
		if c.name == name {
			return c
		}
	}
	return nil
}

func (c *command) synopsis() string {
	return "[" + strings.TrimSpace(c.name+" "+c.arguments) + "]"
}

func (c *command) usage() string { return usagePrefix + " " + c.synopsis() }

func (c *command) misuse(problem string) error {
	return failf("%s: %s\n%s", c.name[1:], problem, c.usage())
}

func usage() string {
	text := usagePrefix + "\n"
	for _, c := range commands {
		text += "    " + c.synopsis() + "\n"
	}
	return text + "\n" + genericUsage
}

func (in *invocation) help(args []string) error {
	if len(args) == 0 {
		fmt.Fprintln(in.Stdout, usage())
		fmt.Fprintln(in.Stderr, moreCommands)
		return nil
	}
	if len(args) > 1 {
		return failure(in.command.usage())
	}
	name := "-" + strings.TrimPrefix(args[0], "-")
	switch c := findCommand(name); {
	case c == nil:
		return failf("%s: Unknown command\n%s", name, usage())
	case c.arguments == "":
		fmt.Fprintf(in.Stdout, "%s: %s\n", name, c.help)
	default:
		fmt.Fprintf(in.Stdout, "%s [%s]: %s\n", name, c.arguments, c.help)
	}
	return nil
}
