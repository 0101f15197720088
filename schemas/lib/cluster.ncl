# Contracts for `cluster.ncl`: `let c = import "schemas/lib/cluster.ncl"`.
let ts = import "taskserv.ncl" in
let dist = import "distribution.ncl" in
let require = fun message holds =>
  std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message })
in
let is_count = fun n => std.is_number n && n >= 0 && n <= 5000 && n % 1 == 0 in
let is_ports = fun text => std.is_string text && std.string.is_match "^[0-9]{1,5}(-[0-9]{1,5})?/(tcp|udp)$" text in
let Ports = Array (require "expected a port such as \"443/tcp\" or \"30000-32767/udp\"" is_ports) in
let Budget =
  require
    "expected a number of machines, or a percentage such as \"25%\""
    (fun value => is_count value || (std.is_string value && std.string.is_match "^[0-9]{1,3}%$" value))
in
let Login = {
  user | doc "Who to log in as: root, or a user with passwordless sudo." | String | optional,
  port | doc "The SSH port." | ts.Port | optional,
  identity_file | doc "A private key. A relative path starts at this file's folder." | String | optional,
  jump | doc "Jump hosts, as for `ssh -J`." | String | optional,
}
in
let Metadata = {
  labels | doc "Labels for each Node." | { _ | String } | default = {},
  annotations | doc "Annotations for each Node." | { _ | String } | default = {},
  taints | doc "Taints for each Node, as KEY[=VALUE]:EFFECT." | Array String | default = [],
}
in
{
  Host
    | doc "A machine that already exists. What is not said here comes from `ssh`, then from ssh_config."
    =
      Login
      & {
        address | doc "Its name or address, or an alias from ssh_config." | dist.Address,
        node_ip | doc "Its address for other nodes. The default is the one that SSH arrives at." | dist.Address | optional,
        host_key | doc "Its public host key, in place of an entry in known_hosts." | String | optional,
      },

  Infrastructure
    | doc "Where machines come from."
    = {
      provider
        | doc "'static draws on the cluster's `hosts`; 'tumblebug makes VMs through CB-Tumblebug, and 'program through `command`."
        | std.enum.TagOrString
        | [| 'static, 'tumblebug, 'program |]
        | default
        = 'static,
      url | doc "For 'tumblebug: the API's base, such as \"http://localhost:1323/tumblebug\"." | String | optional,
      namespace | doc "For 'tumblebug: its namespace." | ts.Name | optional,
      connection | doc "For 'tumblebug: the connection, which picks the cloud and region." | String | optional,
      cidr | doc "For 'tumblebug: the machines' network." | dist.CIDR | default = "10.128.0.0/20",
      admin_cidr | doc "For 'tumblebug: who may reach SSH and the API server." | dist.CIDR | default = "0.0.0.0/0",
      admin_ports | doc "For 'tumblebug: other ports that `admin_cidr` may reach." | Ports | default = [],
      public_ports | doc "For 'tumblebug: the ports that anyone may reach." | Ports | default = [],
      command | doc "For 'program: the program and its arguments. A path starts at the cluster's folder." | Array String | optional,
      params | doc "For 'program: where the machines are, such as a region. It is fixed while there are any." | { .. } = {},
    },

  Template
    | doc "What a pool's machines are made from. Changing it rotates them."
    = {
      machine
        | doc "What to ask the provider for."
        | {
          hosts | doc "For 'static: the hosts to keep for this template. The default is all that none keeps." | Array String | optional,
          spec | doc "For a cloud: its instance type." | String | optional,
          image | doc "For a cloud: its image." | String | optional,
          disk_size | doc "For a cloud: the root disk, in GB." | require "expected a whole number" is_count | optional,
          params | doc "For 'program: anything else that it takes, such as a subnet." | { .. } | optional,
        }
        = {},
      bootstrap | doc "Values for the distribution, over the cluster's." | { .. } = {},
    },

  Class
    | doc "The shape of a cluster, which several can share."
    = {
      distribution | doc "A taskserv: \"k3s\", \"kubeadm\", or a name or path of your own." | String,
      values | doc "The distribution's values. Changing them updates machines in place." | { .. } = {},
      infrastructure | Infrastructure = {},
      control_plane | Template = {},
      workers | doc "Templates for pools, by name. \"default\" is empty unless given." | { _ | Template } = {},
    },

  Pool
    | doc "A number of like worker machines."
    =
      Metadata
      & {
        template | doc "One of the class's `workers`." | String | default = "default",
        replicas | doc "How many machines." | require "expected a whole number from 0 to 5000" is_count,
        max_surge | doc "How many more there may be during a rotation." | Budget | default = 1,
        max_unavailable | doc "How many fewer may be available during a rotation." | Budget | default = 0,
      },

  Cluster
    | doc "One cluster."
    = {
      name | doc "Names its machines, its state and its kubeconfig's entries." | ts.Name,
      class | Class,
      version | doc "The Kubernetes version." | dist.Version,
      values | doc "The distribution's values, over the class's." | { .. } = {},
      control_plane
        | (
          Metadata
          & {
            replicas
              | doc "How many machines. Each is a member of etcd."
              | require "expected an odd number, since etcd needs a majority" (fun n => is_count n && n % 2 == 1)
              | default
              = 1,
          }
        )
        = {},
      pools | doc "The worker pools, by name." | { _ | Pool } = {},
      hosts | doc "For 'static: the hosts that pools draw from and return to, by name." | { _ | Host } = {},
      ssh | doc "Defaults for every host." | Login = {},
      endpoint | doc "A load balancer or DNS name for the API server, on port 6443." | dist.Address | optional,
      backup
        | doc "How the cluster is backed up."
        | {
          recipients | doc "The age public keys to encrypt backups to. With none, they are not encrypted." | Array String | default = [],
          folder | doc "Where backups go, from this file's folder. The default is .planrun/NAME.backups." | String | optional,
          automatic | doc "Take one before a server is upgraded or removed, and before a restore." | Bool | default = true,
        }
        = {},
      tunnel | doc "Reach the API server through SSH." | Bool | default = false,
      network_check | doc "After a change, check that pods reach each other and that DNS answers." | Bool | default = true,
    },
}
