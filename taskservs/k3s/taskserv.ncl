# k3s on one machine, for `planrun cluster`.
let ts = import "schemas/lib/taskserv.ncl" in
let dist = import "schemas/lib/distribution.ncl" in

let needs = fun message holds =>
  std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message })
in
let Login = needs "expected USER:HASH, as `htpasswd -nB USER` prints it" (std.string.is_match "^[^:\\s]+:([$]|[{]SHA[}])\\S+$") in
let Flags =
  std.contract.Sequence [
    needs "the plan relies on the defaults of data-dir and https-listen-port" (fun flags =>
      std.is_record flags && !(std.record.has_field "data-dir" flags || std.record.has_field "https-listen-port" flags)
    ),
    {
      token | ts.Secret | optional,
      agent-token | ts.Secret | optional,
      datastore-endpoint | ts.Secret | optional,
      etcd-s3-secret-key | ts.Secret | optional,
      etcd-s3-session-token | ts.Secret | optional,
      vpn-auth | ts.Secret | optional,
      ..
    },
  ]
in
{
  taskserv | ts.Taskserv = {
    name
      | ts.Name
      | doc "The cluster's name. planrun sets it."
      | default
      = "example",
    namespace
      | ts.Name
      | doc "Where Traefik and the objects below live."
      | default
      = "kube-system",
    version
      | dist.Version
      | doc "The k3s release. planrun sets it."
      | needs "expected a k3s release, such as \"v1.34.1+k3s1\"" (std.string.contains "+k3s")
      | default
      = "v1.34.1+k3s1",
    machine | dist.Machine | doc "The machine. planrun sets it." = {},

    tls_san
      | Array dist.Address
      | doc "More names for the API server's certificate."
      | default
      = [],
    server_config
      | Flags
      | doc "The servers' config.yaml: the flags of `k3s server`."
      | default
      = {},
    agent_config
      | Flags
      | doc "The agents' config.yaml: the flags of `k3s agent`."
      | default
      = {},
    vxlan_filter
      | Bool
      | doc "Let only the cluster's nodes send to flannel's VXLAN port."
      | default
      = true,
    start_timeout
      | Number
      | doc "Seconds that k3s may take to start."
      | default
      = 300,

    install_url
      | String
      | doc "Where hosts download the install script."
      | default
      = "https://get.k3s.io",
    air_gap
      | {
        binary | String | doc "The k3s program.",
        images | String | doc "The release's image archive.",
        install_script | String | doc "The install script.",
      }
      | doc "Local files to upload, so that hosts download nothing."
      | optional,

    domain
      | dist.Address
      | doc "The domain under which the dashboard and Argo CD get their names."
      | optional,
    tls
      | {
        certificate | String | doc "The chain, in PEM.",
        private_key | ts.Secret | doc "Its key, in PEM.",
      }
      | doc "Traefik's default certificate."
      | optional,
    dashboard
      | {
        users
          | Array (std.contract.Sequence [ts.Secret, Login])
          | needs "the dashboard needs at least one login" ((!=) [])
          | doc "Who may log in, as htpasswd lines.",
      }
      | doc "Serve the Traefik dashboard at traefik.DOMAIN."
      | optional,
    argocd = {
      enabled | Bool | doc "Install Argo CD, at argocd.DOMAIN if there is a domain." | default = false,
      chart_version | String | doc "The version of its Helm chart." | default = "8.1.2",
    },
  },
}
