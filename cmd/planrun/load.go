package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

// valueFlags are the flags that set a taskserv's values.
func (a *app) valueFlags() []cli.Flag {
	v := &a.source
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "values", Aliases: []string{"f"}, Usage: "a Nickel, YAML, JSON or TOML `FILE` of values, or - for standard input; later ones win", Destination: &v.ValuesFiles, TakesFile: true},
		&cli.GenericFlag{Name: "set", Usage: "set a value: `KEY=VALUE`, where VALUE is JSON if it parses, or else text", Value: &assigner{v, false}},
		&cli.GenericFlag{Name: "set-string", Usage: "set a value to text: `KEY=VALUE`", Value: &assigner{v, true}},
		&cli.StringFlag{
			Name: "namespace", Aliases: []string{"n"}, Usage: "the instance's `NAMESPACE`: --set-string namespace=NAMESPACE, applied last", Destination: &v.Namespace,
			Validator: func(name string) error {
				if !taskserv.ValidName(name) {
					return errors.New("a namespace is at most 63 lower-case letters, digits and inner dashes")
				}
				return nil
			},
		},
	}
}

func (a *app) hasValues() bool { return load.Options(a.source).HasValues() }

// An assigner is the value of a flag that adds an assignment each time it is given.
type assigner struct {
	options  *planrun.LoadOptions
	isString bool
}

func (a *assigner) Set(text string) error {
	a.options.Set = append(a.options.Set, planrun.Assignment{Text: text, IsString: a.isString})
	return nil
}

func (*assigner) String() string { return "" }
func (*assigner) Get() any       { return nil }

func (a *app) loader() *load.Loader {
	if a.offline == nil {
		a.offline = load.New(load.Options(a.source), a.mask)
		a.offline.KubeVersion = a.kubeVersion
	}
	return a.offline
}

func (a *app) evaluator() (taskserv.Loader, error) {
	evaluator, err := a.loader().Evaluator()
	return evaluator, badInput(err)
}

// load evaluates the taskserv that an argument names.
func (a *app) load(ctx context.Context, arg string) (*taskserv.Taskserv, error) {
	loaded, err := a.loader().Taskserv(ctx, arg)
	return loaded, badInput(err)
}

// plan resolves and checks one operation of a taskserv.
func (a *app) plan(ctx context.Context, operation, arg string) (*engine.Plan, error) {
	loaded, err := a.load(ctx, arg)
	if err != nil {
		return nil, err
	}
	plan, err := loaded.Plan(ctx, operation)
	if err != nil {
		return nil, badInput(err)
	}
	a.warn(loaded.Warnings()...)
	return plan, badInput(actions.For(plan).Check(plan))
}

func (a *app) warn(messages ...string) {
	for _, message := range messages {
		a.progress.Linef("%s %s", a.progress.Paint(report.Yellow, "warning:"), report.Printable(a.mask.Text(message)))
	}
}

var errValuesForWorkspace = errors.New("a workspace takes its values and namespaces from planrun.ncl, not from flags")

var errNoTaskservs = errors.New("there is no taskserv in a taskservs/ folder here or above; name one, or make one with `planrun new`")

// folders finds the taskservs that a command's arguments name. With none it is
// the working directory if that is a taskserv, and otherwise all of the user's own.
func folders(command *cli.Command) ([]*taskserv.Folder, error) {
	var found []*taskserv.Folder
	for _, arg := range command.Args().Slice() {
		folder, err := taskserv.Locate(".", arg)
		if err != nil {
			return nil, badInput(err)
		}
		found = append(found, folder)
	}
	if len(found) > 0 {
		return found, nil
	}
	if here, err := taskserv.Locate(".", "."); err == nil {
		return []*taskserv.Folder{here}, nil
	}
	found, err := taskserv.Own(".")
	if err == nil && len(found) == 0 {
		return nil, usageError(command, "%w", errNoTaskservs)
	}
	return found, badInput(err)
}
