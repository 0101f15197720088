let mp = import "schemas/lib/manifest_plan.ncl" in

# A step an object, as in the catalogue. One file for all five would be quicker.
let objects = ["account", "secret", "config", "service", "deployment"] in
let each = fun verb => std.array.map (fun template => { action = verb, file = template }) in
let deploy = each 'apply objects @ [{ action = 'wait-ready }] in
{
  manifest_plan | mp.ManifestPlan = {
    init = deploy,
    update = deploy,
    delete = each 'delete (std.array.reverse objects),
    restart = [{ action = 'rollout-restart, file = "deployment" }, { action = 'wait-ready }],
  },
}
