//go:build compat

package compat

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

func TestEachVersionRespectsTheOthersLock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ holder, waiter version }{{released, current}, {current, released}} {
		t.Run("held by the "+c.holder.name, func(t *testing.T) {
			t.Parallel()
			cluster, p := sandboxtest.Shared(t), newProject(t)
			instance := " wireguard -n " + sandboxtest.Namespace(t)
			p.kubeconfig = cluster.Kubeconfig
			p.run(released.program, "init"+instance)

			// The holder stops at its first write to the Deployment, and goes on renewing the lock.
			reached := make(chan struct{})
			reach := sync.OnceFunc(func() { close(reached) })
			between, err := proxy.Start(cluster.Config, proxy.Options{Hook: func(request proxy.Request) proxy.Verdict {
				if request.Write && request.Method == http.MethodPatch && strings.Contains(request.Path, "/deployments/") {
					reach()
					return proxy.Hold(nil)
				}
				return proxy.Pass()
			}})
			check(t, err)
			t.Cleanup(func() { check(t, between.Stop()) })

			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			holder := p.command(ctx, c.holder.program, "restart"+instance+" --kubeconfig "+between.Kubeconfig)
			check(t, holder.Start())
			kill := sync.OnceFunc(func() {
				_ = holder.Process.Kill() // it may have ended
				_ = holder.Wait()
			})
			defer kill()
			select {
			case <-reached:
			case <-ctx.Done():
				t.Fatal("the holder never wrote to the Deployment")
			}

			// The timeout outlasts a lease that is not renewed.
			out, err := p.command(ctx, c.waiter.program, "restart"+instance+" --lock-timeout 14s").CombinedOutput()
			if err == nil || !strings.Contains(string(out), "is locked by") {
				t.Fatalf("the %s planrun did not give way (%v):\n%s", c.waiter.name, err, out)
			}
			kill()
			p.run(c.waiter.program, "restart"+instance)
		})
	}
}
