#!/bin/sh
# Builds release archives and their checksums.
#
#   scripts/release.sh                  Linux and macOS, amd64 and arm64
#   scripts/release.sh linux/arm64      only the platforms named
#
# VERSION defaults to what git describes, and DIST, where the files go, to dist.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
known="linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
platforms=${*:-$known}
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty)}
version=${version#v}
revision=$(git -C "$root" rev-parse HEAD)
stamp=github.com/prometheus/common/version

refuse() {
	echo "release.sh: $1" >&2
	exit 2
}
case $version in
'' | *[!A-Za-z0-9.+_-]*) refuse "VERSION is '$version': want letters, digits and . + _ -, such as 1.2.0" ;;
esac
for platform in $platforms; do
	case " $known " in
	*" $platform "*) ;;
	*) refuse "the platform is '$platform': want one of $known" ;;
	esac
done

mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	name=spillway-$version.$os-$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" -trimpath \
		-ldflags "-s -w -X $stamp.Version=$version -X $stamp.Revision=$revision" \
		-o "$stage/$name/spillway" ./cmd/spillway
	cp "$root/LICENSE" "$stage/$name/"
	tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
	echo "$dist/$name.tar.gz"
done

# Linux has the one program, and macOS the other.
sha256=$(command -v sha256sum || echo shasum -a 256)
cd "$dist"
$sha256 "spillway-$version".*.tar.gz >sha256sums.txt
