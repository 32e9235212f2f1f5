package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"zkfc/internal/codes"
	"zkfc/internal/daemon"
	"zkfc/internal/formatzk"
	"zkfc/internal/guard"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/kept"
	"zkfc/internal/logging"
	"zkfc/internal/prompt"
	"zkfc/internal/rehearse"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
	"zkfc/internal/version"
)

// gcPercent keeps the heap near what is live, half of which is buffers that are hardly touched. Collections stay short.
const gcPercent = 20

// runDaemon is the daemon: the guard's child.
func runDaemon(options conf.Options) error {
	// The handlers stay until the process ends: a second SIGTERM must not cut a handover short.
	stop, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE) // A closed terminal or log pipe is no reason to fail over.
	go func() { <-signals; cancel() }()

	debug.SetGCPercent(gcPercent)
	inputs, unreadable := kept.Begin(guard.Kept())
	local, err := loadLocal(options)
	if err != nil {
		return err
	}
	log, flush := logging.New(os.Stderr, local.LogLevel, local.LogJSON)
	defer flush()
	log = log.With("node", local.Self.ID)
	if unreadable != nil {
		codes.SettingsNotKept.Log(log, "reading the settings from disk again", "error", unreadable)
	}
	controller, err := daemon.New(local, log)
	if err != nil {
		return err
	}
	defer controller.Close()
	guardClient, err := guard.Connect(daemon.GuardOptions(local))
	if err != nil {
		return err
	}
	inputs.Started(context.Background(), guardClient.Keep, log) // A handover can outlast stop by long.
	log.Info("starting", "version", version.Version, "nameservice", local.Nameservice.ID, "lease", local.Lease.Duration)
	return controller.Run(stop, guardClient)
}

func format(options conf.Options, flags []string) error {
	force, interactive := false, true
	for _, flag := range flags {
		switch flag {
		case "-force":
			force = true
		case "-nonInteractive":
			interactive = false
		default:
			return badArgument(flag)
		}
	}
	local, err := loadLocal(options)
	if err != nil {
		return err
	}
	log, flush := logging.New(os.Stderr, local.LogLevel, local.LogJSON)
	defer flush()
	return formatzk.Run(context.Background(), local, log, force, func(question string) bool {
		return interactive && prompt.Confirm(os.Stdin, os.Stderr, question)
	})
}

// check exits with 1 if the daemon would refuse to start, or could not fail over. Warnings leave 0.
func check(options conf.Options, flags []string) int {
	asJSON := len(flags) == 1 && flags[0] == "--json"
	if len(flags) > 0 && !asJSON {
		return report(badArgument(flags[len(flags)-1]))
	}
	var findings []status.Finding
	if local, err := loadLocal(options); err != nil {
		findings = []status.Finding{{Check: "configuration", Severity: rehearse.Critical, Detail: err.Error()}}
	} else {
		findings = rehearse.CheckOffline(local)
	}
	if !asJSON {
		rehearse.Print(os.Stdout, findings, false)
	} else if err := terminal.New(os.Stdout).JSON(findings); err != nil {
		return report(err)
	}
	if slices.ContainsFunc(findings, func(f status.Finding) bool { return f.Severity == rehearse.Critical }) {
		return 1
	}
	return 0
}
