package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun"
)

// addInputFlags gives --input and --inputs to each command that can choose an environment.
func (a *app) addInputFlags(command *cli.Command) {
	if slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "env" }) {
		command.Flags = append(command.Flags, a.inputFlags()...)
	}
	for _, sub := range command.Commands {
		a.addInputFlags(sub)
	}
}

func (a *app) inputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.GenericFlag{Name: "input", Usage: "set an input of planrun.ncl: `KEY=VALUE`", Value: inputSetter{&a.source}},
		&cli.StringSliceFlag{Name: "inputs", Usage: "a Nickel, YAML, JSON or TOML `FILE` of inputs; later ones win", Destination: &a.source.InputsFiles, TakesFile: true},
	}
}

// An inputSetter is the value of --input.
type inputSetter struct{ options *planrun.LoadOptions }

func (s inputSetter) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("it must be KEY=VALUE")
	}
	if s.options.Inputs == nil {
		s.options.Inputs = map[string]string{}
	}
	s.options.Inputs[name] = value
	return nil
}

func (inputSetter) String() string { return "" }
func (inputSetter) Get() any       { return nil }
