// Command planrun runs the plans of taskservs on Kubernetes.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() {
	log.SetOutput(io.Discard)      // Helm's library would print values there, unmasked
	klog.SetLogger(logr.Discard()) // client-go's faults reach the user as errors
	go boundMemory()
	// A reader that goes away, as `| head` does, must not cut a rollout short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(newApp(os.Stdout, os.Stderr).run(ctx, os.Args))
}
