# See docs/internals/benchmarks.md. BENCH holds flags and names of measurements, as in BENCH='-quick small-writes'.
BENCH ?=
SOAK ?= 10m

.PHONY: bench soak bench-tools

bench: bench-tools
	command -v bpftrace >/dev/null || scripts/as-root.sh sh -c 'apt-get -qq update && apt-get -qq install --yes --no-install-recommends bpftrace'
	scripts/as-root.sh build/tools/bench $(BENCH)

soak: bench-tools
	scripts/as-root.sh build/tools/bench -soak $(SOAK) soak

bench-tools: build packages
	go build -o build/tools/ ./internal/bench ./loader/internal/floor
