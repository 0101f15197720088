package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/server"
)

const tokenVariable = "PLANRUN_SERVE_TOKEN"

func (a *app) serveCommand(flags *machineFlags, volumes cli.Flag) *cli.Command {
	var endpoint server.Endpoint
	return &cli.Command{
		Name: "serve", Usage: "list, add and remove nodes over HTTP",
		Description: "Offers CB-Ladybug's routes for nodes, until it is stopped. Clients send the bearer token that is in\n" +
			tokenVariable + ".\n\n   planrun cluster serve --listen 127.0.0.1:8080",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "the `ADDRESS` to listen on", Value: server.DefaultAddress, Destination: &endpoint.Address},
			&cli.StringFlag{Name: "tls-cert", Usage: "serve HTTPS, with the certificate in `FILE`", Destination: &endpoint.CertFile, TakesFile: true},
			&cli.StringFlag{Name: "tls-key", Usage: "the `FILE` with that certificate's key", Destination: &endpoint.KeyFile, TakesFile: true},
			&cli.BoolFlag{Name: "insecure-http", Usage: "allow an address beyond loopback without TLS", Destination: &endpoint.Insecure},
			volumes,
		},
		Action: a.reporting(flags, func(ctx context.Context, options cluster.Options) error {
			return a.serve(ctx, flags.file, options, endpoint)
		}),
	}
}

func (a *app) serve(ctx context.Context, file string, options cluster.Options, endpoint server.Endpoint) error {
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	if token == "" {
		return badInput(errors.New("set " + tokenVariable + " to the token that clients must send, such as the output of `openssl rand -hex 32`"))
	}
	a.mask.Add(token)
	if err := os.Unsetenv(tokenVariable); err != nil { // no program that a step runs needs it
		return err
	}
	open, err := a.clusterOpener(file, options)
	if err != nil {
		return err
	}
	note := func(message string) {
		options.Report(engine.Event{Type: engine.EventNote, Time: time.Now(), Message: message})
	}
	s, err := server.New(ctx, server.Options{Token: token, Open: open, Log: note, Mask: a.mask, Show: a.showPlan})
	if err != nil {
		return badInput(err)
	}
	listener, url, err := endpoint.Listen()
	if err != nil {
		return badInput(err)
	}
	note("serving " + url + s.Path())
	return s.Serve(ctx, listener)
}
