BIN ?= bin
VERSION := $(shell packaging/version.sh)
PROGRAMS := $(BIN)/kmaster $(BIN)/kminion

# For install and dist; see docs/install.md.
PREFIX ?= /usr/local
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FORMATS ?= tar deb rpm
MAINTAINER ?= kmaster <kmaster@example.invalid>
NFPM_VERSION := v2.48.0
NFPM ?= bin/tools/nfpm-$(NFPM_VERSION)/nfpm

comma := ,

# The race detector needs cgo, and so a C compiler.
RACE = $(if $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC)),-race)

.PHONY: build $(PROGRAMS) install dist test cover test-install test-upgrade test-python test-fulldisk demo test-browser test-chaos chaos test-lab test-lab-ha test-lab-lifecycle test-lab-modules test-salt bench bench-fleet lint generate check-proto freeze-proto

build: $(PROGRAMS)

$(PROGRAMS):
	VERSION='$(VERSION)' packaging/build.sh $@

install:
	VERSION='$(VERSION)' PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' packaging/install.sh kmaster $(if $(filter linux,$(shell go env GOOS)),kminion)

# Only the default folder is emptied first.
dist: $(if $(filter deb rpm,$(FORMATS)),$(NFPM))
	$(if $(filter dist,$(DIST)),rm -rf dist)
	VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' FORMATS='$(FORMATS)' MAINTAINER='$(MAINTAINER)' NFPM='$(NFPM)' packaging/dist.sh '$(DIST)'

bin/tools/nfpm-%/nfpm:
	CGO_ENABLED=0 GOBIN='$(abspath $(@D))' go install -trimpath github.com/goreleaser/nfpm/v2/cmd/nfpm@$*

test:
	go test $(RACE) -count=1 -timeout 30m ./...

# Prints the share of each package's statements that the tests of all packages run, the lowest first. What the
# end-to-end tests run in other processes does not count. `go tool cover -html=bin/cover.out` shows the lines.
cover:
	@mkdir -p $(BIN)
	go test -count=1 -coverpkg=./cmd/...,./internal/...,./minion/...,./server/... -coverprofile=$(BIN)/cover.out ./... >$(BIN)/cover.log || { cat $(BIN)/cover.log; exit 1; }
	@awk -f test/cover.awk $(BIN)/cover.out | sort -n

# Installs from the archive, and from a clone. Needs git, GNU tar and man.
test-install:
	go test -tags install -count=1 ./test/install

# Upgrades a running cluster from the last release, which it builds from the git history.
test-upgrade:
	go test -tags upgrade -count=1 -run Rolling ./test/upgrade

# Runs trees that have their own Python. Needs python3, or TEST_PYTHON, without Salt. If TEST_SALT_PYTHON names an
# interpreter that has Salt, Salt's modules are tried too.
test-python:
	go test -tags python$(if $(TEST_SALT_PYTHON),$(comma)salt) -count=1 ./minion/python/... ./test/python

# Needs user namespaces, to mount small file systems of its own.
test-fulldisk:
	go test -tags fulldisk -count=1 ./test/fulldisk

demo: build
	test/demo/run

# Needs chromium on the PATH.
test-browser:
	go test -tags browser -count=1 ./test/browser/...

# CHAOS_SEED and CHAOS_FAULTS choose the schedule of faults.
test-chaos:
	go test -tags chaos -count=1 -v -run '^TestFaults' ./test/chaos

chaos:
	CHAOS_FAULTS=$(or $(CHAOS_FAULTS),220) go test -tags chaos -count=1 -v -timeout 60m ./test/chaos
	go test -tags chaos -count=1 -v -run AThousandMinions ./test/fleet

# Needs root; see docs/lab.md.
test-lab: $(NFPM)
	test/lab/setup.sh
	go test -tags lab -count=1 -timeout 25m -skip '^TestHA|^TestLifecycle' $$(go list -tags lab ./test/lab/... | grep -v /test/lab/modules)

test-lab-ha:
	test/lab/setup.sh
	go test -tags lab -count=1 -timeout 20m -run '^TestHA' ./test/lab/bundles

test-lab-lifecycle:
	test/lab/setup.sh
	go test -tags lab -count=1 -v -timeout 90m -run '^TestLifecycle' ./test/lab/bundles

# Runs the states for databases, firewalls and the like against the real programs.
test-lab-modules:
	test/lab/setup.sh
	go test -tags lab -count=1 -timeout 60m ./test/lab/modules

# Compares the execution functions with Salt's on a lab node. Needs root and SALT_CALL; see docs/lab.md.
test-salt:
	test/lab/setup.sh
	go test -tags lab,salt -count=1 -v -timeout 40m ./test/lab/salt

# These need user namespaces; see docs/performance.md.
bench:
	go run ./test/bench/node $(BENCH)

bench-fleet:
	go run ./test/bench/fleet
	go run ./test/bench/footprint

# The linter's cache holds absolute paths, so one that checkouts share reports on another's files.
lint:
	go vet -tags browser,chaos,fulldisk,install,lab,python,salt,upgrade ./...
	GOLANGCI_LINT_CACHE='$(abspath bin/lint-cache)' golangci-lint run ./...
	cd minion/python && ruff check --no-cache && ruff format --no-cache --check && mypy --cache-dir '$(abspath bin/mypy-cache)'

generate:
	cd proto && buf generate
	go run ./cmd/kmaster doc -o markdown > docs/states.md
	go run ./cmd/kmaster matrix --write docs/bundles.md

# Needs buf. docs/states.md and docs/bundles.md are checked by the tests.
check-proto:
	proto/check

# For a release: from then on, check-proto refuses changes that would break this API.
freeze-proto: check-proto
	cd proto && buf build --exclude-source-info -o released.binpb
