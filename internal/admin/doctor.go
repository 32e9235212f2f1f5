package admin

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/diagnose"
	"zkfc/internal/admin/survey"
	"zkfc/internal/rehearse"
	"zkfc/internal/status"
)

// DoctorReport is what `doctor --json` prints.
type DoctorReport struct {
	Verdict  string          `json:"verdict"` // ok, warning, critical or unknown.
	Findings []DoctorFinding `json:"findings"`
}

// DoctorFinding is a finding with its nameservice.
type DoctorFinding struct {
	Nameservice string `json:"nameservice,omitempty"`
	status.Finding
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Rehearse a failover harmlessly, and say how to mend what would fail",
		Long: `Have every controller try what a failover needs on its host: ZooKeeper and its ACLs,
DNS, the clock, Kerberos, the shared mount, the edit log, fencing and the guard. Also
compare the nodes' settings, and look for settings that lengthen an outage. Nothing
is changed. The rehearsal gets one second on top of --timeout.

Exit codes: 0 all is well, 1 warnings, 2 something critical, 3 it could not tell.`,
		Example: `  haadmin doctor
  haadmin doctor --all
  haadmin doctor --skip tuning,clients    # for monitoring: faults only`,
	}
	all := cmd.Flags().Bool("all", false, "show passed checks in full")
	skip := cmd.Flags().StringSlice("skip", nil, "leave out these `checks`")
	completeFlag(cmd, "skip", cobra.FixedCompletions(rehearse.Checks(), cobra.ShellCompDirectiveNoFileComp))
	return a.online(cmd, func(ctx context.Context, _ []string) error {
		for _, check := range *skip {
			if !slices.Contains(rehearse.Checks(), check) {
				return usagef("--skip: there is no check %q, only %s", check, strings.Join(rehearse.Checks(), ", "))
			}
		}
		nameservices, misconfigured := a.nameservices()
		if len(nameservices) == 0 {
			return misconfigured
		}
		views := a.survey(ctx, survey.Rehearsed, nameservices...)
		report := DoctorReport{Findings: []DoctorFinding{}}
		if misconfigured != nil {
			report.Findings = append(report.Findings, DoctorFinding{
				Check: rehearse.CheckSettings, Severity: rehearse.Critical, Detail: misconfigured.Error(), Remedy: "Correct that in this host's files."})
		}
		for _, ns := range views {
			for _, finding := range diagnose.Nameservice(ns) {
				if !slices.Contains(*skip, finding.Check) {
					report.Findings = append(report.Findings, DoctorFinding{ns.ID, finding})
				}
			}
		}
		return a.printDiagnosis(report, !slices.ContainsFunc(views, func(ns *survey.Nameservice) bool { return !ns.Unseen() }), *all)
	})
}

func (a *app) printDiagnosis(report DoctorReport, blind, verbose bool) error {
	var labelled []status.Finding
	for _, finding := range report.Findings {
		if len(a.cluster.NameserviceIDs) > 1 {
			finding.Node = path.Join(finding.Nameservice, finding.Node)
		}
		labelled = append(labelled, finding.Finding)
	}
	code := rehearse.ExitCode(labelled)
	if blind {
		code = ExitUnknown
	}
	report.Verdict = []string{rehearse.OK, rehearse.Warning, rehearse.Critical, "unknown"}[code]
	if a.json {
		if err := a.out.JSON(report); err != nil {
			return err
		}
	} else {
		rehearse.Print(a.Stdout, labelled, verbose)
		if blind {
			a.out.Line("UNKNOWN: no node could be asked, so the fault may lie with this host.")
		}
	}
	if code == 0 {
		return nil
	}
	return exit{code: code}
}
