NFPM_VERSION := v2.48.0
NFPM := build/tools/nfpm-$(NFPM_VERSION)/nfpm
VERSION ?= $(shell sed -n 's/^var version = "\(.*\)"/\1/p' cmd/internal/cli/cli.go)
ARCH ?= $(shell go env GOHOSTARCH)
DIST ?= dist
PACKAGE_FLAGS ?= -trimpath

.PHONY: package

package: $(NFPM)
	NFPM=$(abspath $(NFPM)) packaging/build.sh $(VERSION) $(ARCH) $(DIST) $(PACKAGE_FLAGS)

$(NFPM):
	@echo "Installing nfpm $(NFPM_VERSION) in $(@D)"
	GOBIN=$(CURDIR)/$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

test-bpf: $(NFPM)
