package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/keys"
)

type keypairParams struct {
	Type  string   `json:"type"`
	Hosts []string `json:"hosts"`
}

func keypairAction() engine.Action {
	return kubeAction[keypairParams]{
		file: hasNoFile, check: checkKeypair, do: bootstrapKeypair,
		effects: func(plan *engine.Plan, _ keypairParams) engine.Effects {
			return engine.Effects{Secret: bundle.Instance{Name: plan.Name}.KeypairSecret()}
		},
	}
}

func checkKeypair(_ *engine.Step, params keypairParams) error {
	switch kind := cmp.Or(params.Type, "wireguard"); {
	case kind != "wireguard" && kind != "ssh" && kind != "tls":
		return fmt.Errorf("params.type is 'wireguard, 'ssh or 'tls, not %q", kind)
	case kind != "tls" && params.Hosts != nil:
		return errors.New("params.hosts is only for the type 'tls")
	}
	return nil
}

func bootstrapKeypair(ctx context.Context, s stepRun, params keypairParams) ([]engine.Change, error) {
	return s.EnsureSecret(ctx, s.step, func(held map[string][]byte) (map[string][]byte, error) {
		if held != nil {
			if len(held["privatekey"]) == 0 || len(held["publickey"]) == 0 {
				return nil, errors.New("it lacks privatekey or publickey, and planrun never replaces a key; complete it or delete it")
			}
			return nil, nil
		}
		var pair keys.Pair
		var err error
		switch params.Type {
		case "ssh":
			pair, err = keys.SSH(s.Task.Name)
		case "tls":
			service := s.Task.Name + "." + s.Task.Namespace + ".svc"
			if params.Hosts == nil {
				params.Hosts = []string{service, s.Task.Name}
			}
			pair, err = keys.TLS(service, params.Hosts)
		default:
			pair, err = keys.WireGuard()
		}
		data := map[string][]byte{"privatekey": pair.Private, "publickey": pair.Public}
		if pair.Certificate != nil {
			data["tls.key"], data["tls.crt"] = pair.Private, pair.Certificate
		}
		return data, err
	})
}
