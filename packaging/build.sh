#!/usr/bin/env bash
# Builds the .deb, the .rpm and the tarball. Run it through `make package`.
# Usage: build.sh VERSION ARCH FOLDER [FLAG OF GO BUILD...]
set -euo pipefail
export VERSION=$1 ARCH=$2 CGO_ENABLED=0
mkdir -p "$3"
dist=$(realpath "$3")
shift 3
cd "$(dirname "$0")/.."
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
name=iotrace-$VERSION-linux-$ARCH
stage=$work/$name
docs=$stage/share/doc/iotrace

# iotrace reads its own symbol table, so only the debugger's data is left out.
GOARCH=$ARCH go build "$@" -ldflags "-w -X main.version=$VERSION" -o "$stage/bin/" ./cmd/iotrace-mpi
GOARCH=$ARCH go build "$@" -ldflags "-w -X iotrace/cmd/internal/cli.version=$VERSION" \
    -o "$stage/bin/" ./cmd/iotrace
go run "$@" ./cmd/iotrace-mpi merge --help | go run "$@" cmd/internal/manual/main.go "$stage/share" "$VERSION"
gzip -9n "$stage"/share/man/man1/*
install -Dm644 -t "$stage/lib/systemd/system" packaging/iotrace.service
install -Dm755 -t "$stage/share/iotrace/slurm" packaging/slurm/*
find . -maxdepth 1 -name '*.md' -exec install -Dm644 -t "$docs" {} +
find docs -type f -exec install -Dm644 {} "$docs/{}" \;
install -Dm644 LICENSE "$docs/copyright"
install -Dm644 -t "$docs/licenses" LICENSES/*

# The binaries hold Go's library, the modules that they import, and the charts of the HTML report.
{
    echo "go $(go env GOROOT)"
    echo "echarts reports/internal/html/third_party/echarts"
    GOARCH=$ARCH go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/iotrace ./cmd/iotrace-mpi
} | sort -u | while read -r module folder; do
    find "$folder/" -maxdepth 1 -type f -regextype posix-extended -iregex '.*/(licen[cs]e|copying|notice)[^/]*' \
        -exec install -Dm644 -t "$docs/licenses/$module" {} +
done

cp packaging/{nfpm.yaml,after-install.sh,before-removal.sh} "$work"
ln -s "$name" "$work/stage"
for format in deb rpm; do
    (cd "$work" && "$NFPM" package --packager $format --target "$dist")
done

sed -i 's|/usr/bin/iotrace|/usr/local/bin/iotrace|' "$stage/lib/systemd/system/iotrace.service" "$stage"/share/iotrace/slurm/*
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$dist/$name.tar.gz" "$name"
echo "created tarball: $dist/$name.tar.gz"
