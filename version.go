package spillway

import (
	"runtime/debug"
	"slices"
)

// versionOf names a build that no release script has stamped. Go gives a build from a git
// checkout its tag, or a pseudo-version that ends in its commit. Where Go has the commit
// but no version, as for a module in a subfolder, the commit stands alone.
func versionOf(build *debug.BuildInfo) string {
	if v := build.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	if i := slices.IndexFunc(build.Settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.revision" }); i >= 0 {
		return build.Settings[i].Value
	}
	return "unknown"
}
