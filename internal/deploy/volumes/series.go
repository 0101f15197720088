package volumes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// ClaimSeries names the claims that a StatefulSet makes, each without its pod's ordinal.
func ClaimSeries(set *kube.Object, namespace string) (series []kube.ID) {
	for _, item := range kube.Field[[]any](set, "spec", "volumeClaimTemplates") {
		if fields, _ := item.(map[string]any); kube.IDOf(set).Is(kube.StatefulSets) {
			name := (&kube.Object{Object: fields}).GetName() + "-" + set.GetName()
			series = append(series, kube.Claims.Ref(kube.IDOf(set).In(namespace).Namespace, name).ID)
		}
	}
	return series
}

// InSeries reports whether a claim is of one of the series.
func InSeries(claim kube.ID, series []kube.ID) bool {
	return slices.ContainsFunc(series, func(id kube.ID) bool {
		_, matches := ordinalIn(id.Name, claim.Name)
		return matches && claim.Namespace == id.Namespace
	})
}

// ordinalIn returns the ordinal of a claim's pod, if the claim is of the series.
func ordinalIn(series, claim string) (ordinal int64, matches bool) {
	suffix, matches := strings.CutPrefix(claim, series+"-")
	parsed, err := strconv.ParseUint(suffix, 10, 63)
	return int64(parsed), matches && err == nil
}

// RememberSeries records the claims that the task's StatefulSets make. Nothing on such a claim says whose it is.
func (x *Index) RememberSeries() {
	for _, step := range x.task.Steps {
		for _, set := range step.Manifests {
			if !set.Is(kube.StatefulSets) || !bundle.Enforces(step) && x.journal.Inventory.Get(set.ID).Name == "" {
				continue
			}
			x.journal.Edit(func(record *state.Record) {
				series := slices.Concat(record.ClaimSeries, ClaimSeries(set.Object, set.Namespace))
				slices.SortFunc(series, kube.ID.Compare)
				record.ClaimSeries = slices.Compact(series)
			})
		}
	}
}

// TemplateOf returns the claim template from which a StatefulSet makes a claim of
// this name, and for which pod. It is nil if the StatefulSet makes no such claim.
func TemplateOf(set *kube.Object, claim string) (template *kube.Object, ordinal int64) {
	for _, item := range kube.Field[[]any](set, "spec", "volumeClaimTemplates") {
		fields, _ := item.(map[string]any)
		template = &kube.Object{Object: fields}
		if ordinal, matches := ordinalIn(template.GetName()+"-"+set.GetName(), claim); matches {
			return template, ordinal
		}
	}
	return nil, 0
}

// Makes reports whether a StatefulSet makes a claim of this name.
func Makes(set *kube.Object, claim string) bool {
	template, _ := TemplateOf(set, claim)
	return template != nil
}
