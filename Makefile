BIN ?= bin
VERSION := $(shell packaging/version.sh)
PROGRAMS := $(BIN)/kmaster $(BIN)/kminion

# The race detector needs cgo, and so a C compiler.
RACE = $(if $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC)),-race)

.PHONY: build $(PROGRAMS) test test-fulldisk demo test-browser test-chaos chaos test-lab test-lab-ha bench bench-fleet lint generate

build: $(PROGRAMS)

$(PROGRAMS):
	VERSION='$(VERSION)' packaging/build.sh $@

test:
	go test $(RACE) -count=1 ./...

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
test-lab:
	test/lab/setup.sh
	go test -tags lab -count=1 -timeout 15m -skip '^TestHA' ./test/lab/...

test-lab-ha:
	test/lab/setup.sh
	go test -tags lab -count=1 -timeout 20m -run '^TestHA' ./test/lab/bundles

# These need user namespaces; see docs/performance.md.
bench:
	go run ./test/bench/node $(BENCH)

bench-fleet:
	go run ./test/bench/fleet
	go run ./test/bench/footprint

lint:
	go vet -tags browser,chaos,fulldisk,lab ./...
	golangci-lint run ./...

generate:
	cd proto && buf generate
	go run ./cmd/kmaster doc -o markdown > docs/states.md
	go run ./cmd/kmaster matrix --write docs/bundles.md
