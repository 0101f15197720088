let mp = import "schemas/lib/manifest_plan.ncl" in
{
  taskserv,

  manifest_plan | mp.ManifestPlan =
    let machine = taskserv.machine in
    let here = machine.name in
    let when = fun condition steps => if condition then steps else [] in
    let script = fun host name env => { action = 'script, file = "%{name}.sh", params = { include [host, env] } } in
    let unless = fun guard step => step & { params.unless = guard } in
    let upload = fun file path => { action = 'upload, include file, params = { host = here, include path } } in
    let unit = fun unit options => { action = 'systemd, params = { host = here, include unit } & options } in
    let own = "/etc/kubernetes/planrun" in
    let version = { VERSION = taskserv.version } in
    let has_network = taskserv.network_manifest == "" in
    let needs_names = !(std.record.has_field "endpoint" machine) in

    let point_at = fun addresses =>
      when needs_names [script here "hosts" { NAME = taskserv.api_name, ADDRESSES = std.string.join " " addresses }]
    in
    # cloud-init and Proxmox write /etc/hosts afresh at each boot.
    let keep_names =
      when
        needs_names
        [
          upload "hosts.sh" "%{own}/hosts.sh",
          upload "hosts.service" "/etc/systemd/system/planrun-hosts.service",
          upload "hosts.path" "/etc/systemd/system/planrun-hosts.path",
          unit "planrun-hosts.path" { enabled = true },
        ]
    in
    let remove_member = fun env =>
      script machine.peer "remove-member" ({ NODE = here, ADDRESS = if machine.address_taken then "" else machine.address } & env)
    in
    let fixed = fun host =>
      script
        host
        "fixed"
        {
          FIXED =
            std.serialize
              'Json
              {
                endpoint = taskserv.api_name,
                built_in_network = has_network,
                pod_cidr = taskserv.pod_cidr,
                service_cidr = taskserv.service_cidr,
                dns = taskserv.dns,
                kube_proxy = taskserv.kube_proxy,
              },
        }
    in

    let prepare =
      [
        script here "prepare" {} & { timeout = 900 },
        script here "install" (version & { RELEASE_URL = taskserv.release_url, OFFLINE_DIR = taskserv.offline_dir })
        & { timeout = 900 },
        script here "containerd" version,
        unit "containerd" { enabled = true, watch = ["/etc/containerd/config.toml"] },
        script here "images" (version & { OFFLINE_DIR = taskserv.offline_dir }) |> unless m%"[ -z "$OFFLINE_DIR" ]"%,
        upload "kubelet.service" "/etc/systemd/system/kubelet.service",
      ]
      @ when machine.control_plane [upload "kubeadm.conf" "%{own}/kubeadm.yaml"]
    in

    # An attempt that was cut short is undone, and then made again from the start.
    let progress = { PROGRESS = mp.output "progress" "stdout" } in
    let if_begun = unless m%"[ "$PROGRESS" != begun ]"% in
    let if_needed = unless m%"[ "$PROGRESS" = done ]"% in
    let found =
      [script here "reset" progress |> if_begun]
      @ point_at [machine.address]
      @ [script here "found" (version & progress) & { timeout = 900 } |> if_needed]
    in
    let join =
      [fixed machine.peer]
      @ when machine.control_plane [remove_member progress |> if_needed]
      @ [script here "reset" progress |> if_begun]
      @ point_at (std.array.filter ((!=) machine.address) machine.servers)
      @ [
        script machine.peer "invite" (progress & { NODE = here, CONTROL_PLANE = std.to_string machine.control_plane })
        & { id = "invitation", params.secret = true }
        |> if_needed,
        script
          here
          "join"
          (version & progress & { NODE = here, ADDRESS = machine.address, API = taskserv.api_name, INVITATION = mp.output "invitation" "stdout" })
        & { timeout = 900 }
        |> if_needed,
      ]
    in

    let health = script here "health" { NODE = here, ADDRESS = machine.address } in
    let converge =
      point_at machine.servers
      @ keep_names
      @ when machine.control_plane [script here "names" {}]
      @ [
        script here "upgrade" (version & { DNS = std.to_string taskserv.dns })
        & { timeout = 900 }
        |> unless m%"[ "$(cat %{own}/version)" = "$VERSION" ]"%,
        unit "kubelet" { enabled = true, watch = ["/usr/local/bin/kubelet", "/etc/systemd/system/kubelet.service"] },
        health,
      ]
      @ when
        machine.control_plane
        [ if has_network then script here "network-access" {} else script here "other-network" { MANIFEST = taskserv.network_manifest }]
      @ when
        has_network
        [
          upload "network.sh" "%{own}/network.sh",
          upload "network.service" "/etc/systemd/system/planrun-network.service",
          unit "planrun-network" { enabled = true, watch = ["%{own}/network.sh", "/etc/systemd/system/planrun-network.service"] },
        ]
    in
    {
      check = [script here "check" {}],

      init =
        prepare
        @ [script here "progress" {} & { id = "progress" }]
        @ (if machine.peer == here then found else join)
        @ [fixed here]
        @ converge,

      update = [fixed here] @ prepare @ converge,

      start = point_at machine.servers @ [unit "containerd" {}, unit "kubelet" {}] @ when has_network [unit "planrun-network" {}],

      restart = start @ [unit "kubelet" { state = 'restarted }],

      certificates = [script here "certificates" {} & { id = "certificates" }],

      renew =
        [
          script (if machine.control_plane then here else machine.peer) "issue" { NODE = here } & { id = "issued", params.secret = true },
          script here "renew-kubelet" { ISSUED = mp.output "issued" "stdout" },
        ]
        @ when machine.control_plane [unit "containerd" {}, script here "renew-server" { NODE = here }]
        @ restart
        @ [health],

      # kube-proxy keeps the copy of /etc/hosts that it started with.
      repoint =
        point_at machine.servers
        @ when
          needs_names
          [
            {
              action = 'script,
              params = {
                host = machine.peer,
                env.NODE = here,
                run = m%"
                  kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system delete pod --wait=false \
                    --selector k8s-app=kube-proxy --field-selector "spec.nodeName=$NODE"
                "%,
              },
            }
          ],

      kubeconfig = [
        { action = 'fetch, id = "kubeconfig", params = { host = here, path = "/etc/kubernetes/admin.conf", secret = true } },
      ],

      network-check = [
        script
          here
          "network-check"
          { DNS = std.to_string taskserv.dns, PORTS = if has_network then "UDP 8472" else "" }
        & { id = "network-check" }
      ],

      backup = when machine.control_plane [script here "backup" {} & { timeout = 900 }],

      authority = [script here "authority" {} & { id = "authority" }],

      unpack =
        when
          machine.control_plane
          (
            [fixed here & { params.env.FILE = "/var/lib/planrun/backup/fixed.json" }]
            @ prepare
            @ [script here "unpack" { NODE = here, ADDRESS = machine.address } & { timeout = 900 }]
          ),

      reset = [script here "keep-database" {}, script here "reset" {}],

      restore =
        when
          machine.control_plane
          (point_at [machine.address] @ [script here "restore" version & { timeout = 900 }, fixed here] @ converge),

      leave = [remove_member {}],

      delete = [script here "reset" {}] @ point_at [] @ [script here "uninstall" {}],
    },
}
