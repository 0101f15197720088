package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const ociScheme = "oci://"

// openRegistry returns the client of oci://HOST/PATH/NAME, with the user's login.
func (s *Store) openRegistry(ctx context.Context, location Location) (*remote.Repository, error) {
	address, err := url.Parse(location.Repo)
	if err != nil {
		return nil, withoutURL(err)
	}
	repository, err := remote.NewRepository(address.Host + strings.TrimRight(address.Path, "/") + "/" + location.Name)
	if err != nil {
		return nil, err
	}
	client := &auth.Client{Client: s.client(), Cache: auth.NewCache(), Credential: savedCredential}
	if password, given := address.User.Password(); given {
		client.Credential = auth.StaticCredential(address.Host, auth.Credential{Username: address.User.Username(), Password: password})
	}
	client.SetUserAgent("planrun")
	repository.Client = client
	repository.PlainHTTP = isLoopback(address.Hostname()) && s.speaksPlainHTTP(ctx, address.Host)
	return repository, nil
}

// savedCredential prefers Helm's login to Docker's, as Helm does.
func savedCredential(ctx context.Context, host string) (auth.Credential, error) {
	helm, err := credentials.NewStore(helmConfig("HELM_REGISTRY_CONFIG", "registry/config.json"), credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(helm, docker))(ctx, host)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (s *Store) speaksPlainHTTP(ctx context.Context, host string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", nil)
	if err != nil {
		return false
	}
	response, err := s.client().Do(request)
	if err == nil {
		response.Body.Close()
	}
	return errors.Is(err, http.ErrSchemeMismatch)
}

// explainRegistry says what to do about a registry's refusal.
func explainRegistry(repository *remote.Repository, err error) error {
	host, status := repository.Reference.Registry, 0
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = answer.StatusCode
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || errors.Is(err, auth.ErrBasicCredentialNotFound):
		return fmt.Errorf("%s refused access: check the name, and log in with `helm registry login %[1]s` or `docker login %[1]s`", host)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s has no %s", host, repository.Reference.Repository)
	}
	return withoutURL(err)
}
