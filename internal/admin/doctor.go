package admin

import "github.com/spf13/cobra"

const exitUnknown = 3

type verdict struct{ exit }

func (a *app) doctorCommand() *cobra.Command { return &cobra.Command{Use: "doctor", Hidden: true} }
