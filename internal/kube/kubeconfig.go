package kube

import (
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// WriteKubeconfig returns a value of $KUBECONFIG with which another program reaches
// this client's cluster, whatever the user's current context is. It writes a file into dir.
func (c *Client) WriteKubeconfig(dir string) (string, error) {
	config, paths := api.Config{CurrentContext: c.Context}, []string{filepath.Join(dir, "kubeconfig")}
	if c.Context == "" {
		config = kubeconfigOf(c.config)
	}
	for i := 0; i < len(c.Kubeconfigs) && c.Context != ""; i++ {
		path, err := filepath.Abs(c.Kubeconfigs[i])
		if err != nil {
			return "", err
		}
		paths = append(paths, path)
	}
	return strings.Join(paths, string(filepath.ListSeparator)), clientcmd.WriteToFile(config, paths[0]) // its mode is 0600
}

// kubeconfigOf spells out a configuration that came from no file.
func kubeconfigOf(c *rest.Config) api.Config {
	absolute := func(path string) string {
		if resolved, err := filepath.Abs(path); path != "" && err == nil {
			return resolved
		}
		return path
	}
	return api.Config{
		CurrentContext: Manager,
		Contexts:       map[string]*api.Context{Manager: {Cluster: Manager, AuthInfo: Manager}},
		Clusters: map[string]*api.Cluster{Manager: {
			Server: c.Host, TLSServerName: c.ServerName, InsecureSkipTLSVerify: c.Insecure,
			CertificateAuthority: absolute(c.CAFile), CertificateAuthorityData: c.CAData,
		}},
		AuthInfos: map[string]*api.AuthInfo{Manager: {
			ClientCertificate: absolute(c.CertFile), ClientCertificateData: c.CertData, ClientKey: absolute(c.KeyFile), ClientKeyData: c.KeyData,
			Token: c.BearerToken, TokenFile: absolute(c.BearerTokenFile), Username: c.Username, Password: c.Password,
			Impersonate: c.Impersonate.UserName, ImpersonateUID: c.Impersonate.UID, ImpersonateGroups: c.Impersonate.Groups, ImpersonateUserExtra: c.Impersonate.Extra,
			AuthProvider: c.AuthProvider, Exec: c.ExecProvider,
		}},
	}
}
