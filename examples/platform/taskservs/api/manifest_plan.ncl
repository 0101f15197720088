let mp = import "schemas/lib/manifest_plan.ncl" in
let restart_pods = { action = 'rollout-restart, file = "deployment" } in
let wait = { action = 'wait-ready } in
let each = fun verb => std.array.map (fun template => { action = verb, file = template }) ["secret", "service", "deployment"] in
{
  manifest_plan | mp.ManifestPlan = {
    init = each 'apply @ [wait],
    update = each 'apply @ [restart_pods & { params.if_changed = true }, wait],
    restart = [restart_pods, wait],
    delete = std.array.reverse (each 'delete),
  },
}
