package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// isExact reports whether text is one whole version, and so no range.
func isExact(text string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return err == nil
}

// newestFirst parses the versions, and leaves out what is none, such as the tag "latest".
func newestFirst(available []string) []*semver.Version {
	var versions []*semver.Version
	for _, text := range available {
		// A bare number parses, but is a date or a build.
		if version, err := semver.NewVersion(text); err == nil && strings.Contains(text, ".") {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b *semver.Version) int {
		if order := b.Compare(a); order != 0 {
			return order
		}
		return strings.Compare(b.Original(), a.Original())
	})
	return versions
}

// choose returns the version that is wanted, or the newest in its range. As in
// Helm, a range takes a pre-release only if it names one.
func choose(wanted string, available []string) (string, error) {
	if isExact(wanted) && slices.Contains(available, wanted) {
		return wanted, nil
	}
	allowed, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", err
	}
	versions := newestFirst(available)
	if i := slices.IndexFunc(versions, allowed.Check); i >= 0 {
		return versions[i].Original(), nil
	}
	if len(versions) == 0 {
		return "", fmt.Errorf("no version matches %s: the repository has none", wanted)
	}
	var newest []string
	for _, version := range versions[:min(len(versions), 5)] {
		newest = append(newest, version.Original())
	}
	return "", fmt.Errorf("no version matches %s: the newest are %s", wanted, strings.Join(newest, ", "))
}

// latest returns the newest release, or current if none is newer.
func latest(current string, available []string) string {
	have, err := semver.NewVersion(current)
	if err != nil {
		return current
	}
	for _, version := range newestFirst(available) {
		if version.Prerelease() == "" && version.GreaterThan(have) {
			return version.Original()
		}
	}
	return current
}

func compareVersions(wanted string, pin Pin, available []string) Versions {
	allowed, err := choose(wanted, available)
	if err != nil {
		allowed = pin.Version // withdrawn, but the cache or its address may still have it
	}
	return Versions{Locked: pin.Version, Allowed: allowed, Latest: latest(allowed, available)}
}
