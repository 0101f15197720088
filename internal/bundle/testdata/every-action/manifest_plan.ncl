# The release's digest of this taskserv is pinned, so do not edit it.
let mp = import "schemas/lib/manifest_plan.ncl" in
{
  manifest_plan | mp.ManifestPlan = {
    init = [
      { action = 'bootstrap-keypair },
      { action = 'create-credentials },
      { action = 'apply, file = "deployment", skip_if_exists = true, pre = [{ action = 'job, file = "job" }] },
      { action = 'wait-ready, post = [{ action = 'protect-volume, params.pvc = "data" }] },
      { action = 'notify, id = "notified", params.to = "operators" },
    ],
    update = [
      { action = 'recreate, file = "deployment" },
      { action = 'scale, file = "deployment", params.replicas = 2 },
      { action = 'exec, file = "deployment", params.command = ["migrate"] },
    ],
    restart = [{ action = 'rollout-restart, file = "deployment", params.if_changed = true }],
    delete = [{ action = 'delete, file = "deployment" }],
    maintain = [
      { action = 'cordon, params.node = "one" },
      { action = 'drain, params.node = "one" },
      { action = 'wait-ssh, params.host = "one" },
      { action = 'upload, file = "motd", params = { host = "one", path = "/etc/motd" } },
      { action = 'script, params = { host = "one", run = "true" } },
      { action = 'systemd, params = { host = "one", unit = "kubelet" } },
      { action = 'fetch, params = { host = "one", path = "/etc/motd" } },
      { action = 'wait-node, params.node = "one" },
      { action = 'label-node, params = { node = "one", labels.maintained = "true" } },
    ],
  },
}
