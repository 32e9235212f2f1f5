VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
ZKFC_CACHE ?= $(HOME)/.cache/zkfc
LDFLAGS = -s -w -X zkfc/internal/version.Version=$(VERSION)
FUZZTIME ?= 10m
HADOOP_VERSIONS ?= 2.10.2 3.3.6 3.4.2 3.5.0
# Packages tested at once. Each runs a cluster of JVMs.
JOBS ?= 2
# "work" is every package of the modules in go.work; ./... is only the product.
PACKAGES ?= work
# The tests of cgroup freezers, PID namespaces and systemd need root.
TAGS = integration$(shell [ "$$(id -u)" = 0 ] && echo ,privileged)

export ZKFC_CACHE
export CGO_ENABLED = 0
# A caller's GOWORK=off would silently leave the lab and the tests out.
unexport GOWORK
export PATH := $(ZKFC_CACHE)/bin:$(PATH):/usr/sbin:/sbin

.PHONY: build setup test test-unit test-integration test-race test-versions lint tidy demo bench chaos soak simulate fuzz clean FORCE

build: bin/zkfc bin/haadmin

# Go decides what is stale. The lock is for test packages that build at once.
bin/zkfc bin/haadmin: FORCE
	@mkdir -p bin
	GOWORK=off flock bin go build -trimpath -buildvcs=false -ldflags '$(LDFLAGS)' -o $@ ./cmd/$(@F)

setup:
	@scripts/setup

# The integration tag only adds tests, so that run holds the unit tests too.
test: setup
	@$(MAKE) --no-print-directory test-integration

test-unit:
	go test work

test-integration: build
	@go run ./lab/cmd/fetch
	@ZKFC_BIN=$(CURDIR)/bin scripts/go-test -tags $(TAGS) -count=1 -p $(JOBS) -timeout 30m $(ARGS) $(PACKAGES)

# A simulated cluster lives on one goroutine, so it has no race to find, and the
# detector makes its tests take many minutes.
RACE_PACKAGES = $$(go list work | grep -vx zkfc/failover/simulation)

# The race detector needs cgo. No other target may use it.
test-race:
	@scripts/setup race
	@CGO_ENABLED=1 scripts/go-test -race -count=1 -p $(JOBS) -timeout 20m $(ARGS) $(RACE_PACKAGES)
	@CGO_ENABLED=1 scripts/go-test -race -tags integration -count=1 -p $(JOBS) -timeout 20m $(ARGS) ./test/zookeeper ./test/race

ON_REAL_SERVERS = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build integration' .)))

test-versions:
	@for version in $(HADOOP_VERSIONS); do \
		echo "== Hadoop $$version"; \
		ZKFC_HADOOP=$$version $(MAKE) --no-print-directory test PACKAGES='$(ON_REAL_SERVERS)' || exit; \
	done

lint:
	@scripts/setup lint
	@$(MAKE) --no-print-directory tidy ARGS=-diff
	go vet -tags integration,nfs,install,hadoophome,privileged,upgrade work
	go vet -tags integration,race ./test/race
	golangci-lint run $$(go list -m -f '{{.Dir}}/...')

# Each module is taken alone, so this fails if the product imports the lab.
tidy:
	for module in $$(go list -m -f '{{.Dir}}'); do GOWORK=off go -C "$$module" mod tidy $(ARGS) || exit; done

demo bench chaos soak: setup
	@$(MAKE) --no-print-directory build
	@ZKFC_BIN=$(CURDIR)/bin go run ./lab/cmd/$@ $(ARGS)

simulate:
	go run ./failover/simulation/cmd/simulate -seeds 1000000

fuzz:
	@scripts/fuzz $(FUZZTIME)

clean:
	rm -rf bin dist

-include mk/*.mk
