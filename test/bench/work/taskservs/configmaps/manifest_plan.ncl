let mp = import "schemas/lib/manifest_plan.ncl" in
{
  manifest_plan | mp.ManifestPlan = {
    init = [{ action = 'apply, file = "configmaps" }],
    update = [{ action = 'apply, file = "configmaps" }],
    delete = [{ action = 'delete, file = "configmaps" }],
  },
}
