# `make demo` and `make test` install what they need. See docs/development.md.

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_DIR := $(CURDIR)/build/tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_DIR)/bin/golangci-lint
CONDA_DIR ?= $(CURDIR)/build/conda
TESTFLAGS ?=

# The binaries are static. Tests and tools built the same way share their compiled packages.
export CGO_ENABLED := 0

# Tests load BPF programs, so they run as root. They build iotrace, which go's test cache cannot see.
GO_TEST := go test -count=1 -vet=off -timeout 20m -exec $(CURDIR)/scripts/as-root.sh
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
C_SOURCES = $(call sources,'*.c' '*.h' '*.cpp' ':!testdata/cases' ':!testdata/witness')

.PHONY: build demo test test-beside test-end-to-end test-units test-go test-long test-conda setup packages
.PHONY: lint lint-go lint-c lint-js lint-scripts format check-generated check-arm64

build:
	go build -o build/ ./cmd/...

demo: build
	scripts/install-packages.sh demo
	scripts/demo.sh

test: setup
	$(MAKE) check-generated
	$(MAKE) -j2 --output-sync test-end-to-end test-beside

# The end-to-end tests leave a core idle for half of their time. The rest runs in those gaps.
test-beside:
	nice -n 15 $(MAKE) lint test-units

test-end-to-end:
	scripts/repeat-failures.sh $(GO_TEST) -v ./tests

test-units:
	scripts/repeat-failures.sh $(GO_TEST) -v $$(go list ./... | grep -vx iotrace/tests)

test-go:
	$(GO_TEST) -v $(TESTFLAGS) ./...

# These would take CI past 15 minutes on a slow machine.
test-long: packages check-arm64
	$(GO_TEST) -v -run OlderKernels ./tests -every-kernel-step

test-conda: packages
	scripts/conda-environments.sh $(CONDA_DIR)
	$(GO_TEST) -v -tags conda -run Conda $(TESTFLAGS) ./symbols ./tests -conda $(CONDA_DIR)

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

lint-go: $(GOLANGCI_LINT)
	go vet -tags conda,manual ./...
	GOGC=400 $(GOLANGCI_LINT) run

# Wherever C is compiled, warnings are errors too.
lint-c:
	clang-format-19 --dry-run --Werror $(C_SOURCES)

# Debian's npm conflicts with other builds of Node.js, so it is not in the list of packages.
lint-js:
	cd reports/internal/html && npm ci --no-audit --no-fund --ignore-scripts && npm run lint

lint-scripts:
	shellcheck $(shell git grep -lE --untracked '^#!.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar')
	pyflakes3 $(call sources,'*.py')

format: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) fmt
	clang-format-19 -i $(C_SOURCES)

check-generated:
	scripts/check-generated.sh

# The result is thrown away, so it is not optimised.
check-arm64:
	GOGC=400 GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./...

include $(wildcard mk/*.mk)
