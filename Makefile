# `make demo` and `make test` install what they need. See docs/development.md.

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_DIR := $(CURDIR)/build/tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_DIR)/bin/golangci-lint
CONDA_DIR ?= $(CURDIR)/build/conda
TESTFLAGS ?=

# The binaries are static. Tests and tools built the same way share their compiled packages.
export CGO_ENABLED := 0

# The tests of BPF need root, which sudo may give. Tests build iotrace, which go's test cache cannot see.
HAS_ROOT := $(shell scripts/as-root.sh --possible && echo yes)
GO_TEST := scripts/sum-up-tests.sh go test -count=1 -vet=off -timeout 20m -v $(if $(HAS_ROOT),-exec $(CURDIR)/scripts/as-root.sh)
WITH := scripts/with-tools.sh
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
C_SOURCES = $(call sources,'*.c' '*.h' '*.cpp' ':!testdata/cases' ':!testdata/witness')

.PHONY: build demo test test-beside test-bpf test-inprocess test-units test-long test-conda setup packages
.PHONY: lint lint-go lint-c lint-js lint-scripts format check-generated check-arm64

build:
	go build -o build/ ./cmd/iotrace ./cmd/iotrace-mpi

demo: build
	scripts/install-packages.sh demo
	scripts/demo.sh

test: setup
	$(MAKE) check-generated
	rm -f build/failures.txt
	$(MAKE) -j2 --output-sync test-bpf test-beside || { cat build/failures.txt; false; }

# The end-to-end tests leave a core idle for half of their time. The rest runs in those gaps.
test-beside:
	nice -n 15 $(MAKE) lint test-units
	$(MAKE) test-inprocess

test-bpf:
	$(if $(HAS_ROOT)$(CI),$(GO_TEST) $(TESTFLAGS) ./tests -engine bpf,@echo "Skipped, as they need root: the end-to-end tests of the BPF engine")

test-inprocess:
	$(GO_TEST) $(TESTFLAGS) ./tests -engine inprocess

test-units:
	$(GO_TEST) $(TESTFLAGS) $$(go list ./... | grep -vx iotrace/tests)

# These would take CI past 20 minutes on a slow machine.
test-long: packages check-arm64
	scripts/install-packages.sh long
	$(GO_TEST) -run 'SlowStorage|OlderKernels|OwnSuite|MoreCures' ./tests -engine bpf -long
	$(GO_TEST) -run 'SlowStorage|Arm64|OwnSuite|MoreCures' ./tests -engine inprocess -long

test-conda: packages
	scripts/conda-environments.sh $(CONDA_DIR)
	scripts/c-libraries.sh $(CONDA_DIR)/libc
	$(GO_TEST) -tags conda -run Conda $(TESTFLAGS) ./symbols ./tests -conda $(CONDA_DIR)
	$(GO_TEST) -tags conda -run Conda $(TESTFLAGS) ./tests -conda $(CONDA_DIR) -engine inprocess

# One of these waits for the network while another compiles.
setup:
	$(MAKE) -j2 packages build $(GOLANGCI_LINT) $(NFPM)

packages:
	scripts/install-packages.sh

# Compiling it takes minutes, so conda-forge's build comes first.
$(GOLANGCI_LINT):
	@echo "Installing golangci-lint $(GOLANGCI_LINT_VERSION) in $(GOLANGCI_LINT_DIR)"
	command -v micromamba >/dev/null && \
	micromamba create --quiet --yes --prefix $(GOLANGCI_LINT_DIR) --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION) || \
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

lint: lint-go lint-c lint-js lint-scripts

# With cgo, which is Go's default, a C file in a package stops the build unless it is marked as ignored.
lint-go: $(GOLANGCI_LINT)
	CGO_ENABLED=1 go list ./... >/dev/null
	go vet -tags conda,manual ./...
	GOGC=400 $(GOLANGCI_LINT) run

# Wherever C is compiled, warnings are errors too.
lint-c:
	$(WITH) clang-format-19 -- clang-format-19 --dry-run --Werror $(C_SOURCES)

# Debian's npm conflicts with other builds of Node.js, so it is not in the list of packages.
lint-js:
	$(WITH) npm -- sh -ec 'cd reports/internal/html; npm ci --no-audit --no-fund --ignore-scripts; npm run lint'

lint-scripts:
	$(WITH) shellcheck -- shellcheck $(shell git grep -lE --untracked '^#!.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar')
	$(WITH) pyflakes3 -- pyflakes3 $(call sources,'*.py')

format: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) fmt
	clang-format-19 -i $(C_SOURCES)

check-generated:
	$(WITH) clang-19 ld.lld-19 llvm-objcopy-19 -- scripts/check-generated.sh

# The result is thrown away, so it is not optimised.
check-arm64:
	GOGC=400 GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./...

include $(wildcard mk/*.mk)
