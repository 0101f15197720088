package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
)

// The global flags, by what they are for. Every command accepts them all, so that a
// script may give the same ones to each, but its help lists only those that it uses.
const (
	forCluster = " kubeconfig context cluster-id timeout"
	forHosts   = " ssh-config accept-new-host-keys timeout"
	forValues  = " values set set-string namespace"
	forNickel  = " nickel"
	forOutput  = " output"
)

// globalsOf names the global flags that a command uses. One that is not listed uses all of its parent's.
var globalsOf = map[string]string{
	"up":          forCluster + forHosts + forNickel + forOutput,
	"down":        forCluster + forHosts + forNickel + forOutput,
	"ls":          forCluster + forOutput + " namespace",
	"apply":       forCluster + forHosts + forOutput,
	"lock":        forNickel + forOutput,
	"outdated":    forNickel + forOutput,
	"graph":       forValues + forNickel,
	"helm values": forCluster + forOutput + " namespace",
	"cluster":     forHosts + forNickel + forOutput,
	"new":         forNickel + forOutput,
	"list":        forOutput,
	"values":      forValues + forNickel + forOutput,
	"plan":        forValues + forNickel + forOutput,
	"render":      forValues + forNickel + forOutput,
	"validate":    forValues + forNickel + forOutput,
	"test":        forNickel + forOutput + " timeout",
	"push":        forOutput,
	"sandbox":     "",
	"doctor":      forCluster + forNickel + forOutput,
	"schemas":     forOutput,
	"version":     forOutput,
}

// trimHelp keeps the global flags that a command does not use out of its help, and of its subcommands'.
func trimHelp(command *cli.Command, path string, globals, inherited []cli.Flag) {
	used := globals
	if names, listed := globalsOf[path]; listed {
		used = slices.DeleteFunc(slices.Clone(globals), func(flag cli.Flag) bool { return !slices.Contains(strings.Fields(names), flag.Names()[0]) })
	}
	isShadowed := func(flag cli.Flag) bool {
		return slices.ContainsFunc(command.Flags, func(own cli.Flag) bool { return own.Names()[0] == flag.Names()[0] })
	}
	command.Metadata = map[string]any{"globals": slices.DeleteFunc(slices.Concat(used, inherited), isShadowed)}

	template := cli.CommandHelpTemplate
	if len(command.Commands) > 0 {
		template = cli.SubcommandHelpTemplate
	}
	command.CustomHelpTemplate = strings.NewReplacer(
		"{{if .VisiblePersistentFlags}}", "{{if .Metadata.globals}}",
		`{{template "visiblePersistentFlagTemplate" .}}`, "{{range .Metadata.globals}}\n   {{wrap .String 6}}{{end}}",
	).Replace(template)

	for _, sub := range command.Commands {
		trimHelp(sub, path+" "+sub.Name, used, slices.Concat(inherited, command.Flags))
	}
}
