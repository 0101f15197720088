package source

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/internal/text"
)

// helmConfig returns the path of one of Helm's settings files, unless the variable moves it.
func helmConfig(variable, name string) string {
	home, _ := os.UserHomeDir() // without one, no file is found
	configs := filepath.Join(home, ".config")
	if runtime.GOOS == "darwin" {
		configs = filepath.Join(home, "Library", "Preferences")
	}
	dir := cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), configs), "helm"))
	return cmp.Or(os.Getenv(variable), filepath.Join(dir, name))
}

// A helmLogin is what `helm repo add` saved about a repository.
type helmLogin struct {
	URL             string `yaml:"url"`
	Username        string `yaml:"username"`
	Password        string `yaml:"password"`
	PassCredentials bool   `yaml:"pass_credentials_all"`
	CAFile          string `yaml:"caFile"`
	CertFile        string `yaml:"certFile"`
	KeyFile         string `yaml:"keyFile"`
	Insecure        bool   `yaml:"insecure_skip_tls_verify"`
}

// helmLoginFor returns the zero login for a repository that Helm does not know.
func helmLoginFor(repo string) (helmLogin, error) {
	file := helmConfig("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	content, err := text.ReadPath(file)
	if errors.Is(err, fs.ErrNotExist) {
		return helmLogin{}, nil
	}
	if err != nil {
		return helmLogin{}, err
	}
	var saved struct{ Repositories []helmLogin }
	if yaml.Unmarshal(text.Clean(content), &saved) != nil {
		// The parser's message could quote a password.
		return helmLogin{}, fmt.Errorf("%s is not a list of Helm's repositories: check it with `helm repo list`", file)
	}
	for _, login := range saved.Repositories {
		if strings.TrimRight(login.URL, "/") == strings.TrimRight(repo, "/") {
			return login, nil
		}
	}
	return helmLogin{}, nil
}

// tlsConfig is nil if the defaults will do.
func (l helmLogin) tlsConfig() (*tls.Config, error) {
	if l.CAFile == "" && l.CertFile == "" && !l.Insecure {
		return nil, nil
	}
	config := &tls.Config{InsecureSkipVerify: l.Insecure}
	if l.CAFile != "" {
		authorities, err := text.ReadPath(l.CAFile)
		if err != nil {
			return nil, err
		}
		// The index may send a download to a public host.
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate", l.CAFile)
		}
	}
	if l.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
