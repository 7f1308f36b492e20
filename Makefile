MODULES := . interop bench

.PHONY: test lint bench

# Tests that need Chromium, nginx, Redis or MCP_SCHEMA_DIR skip without them, unless CI is set.
# Allocations are counted without -race. The test cache cannot see what the last two modules build.
test: interop/node_modules/.package-lock.json
	go test -race ./...
	go test -run Alloc ./server ./schema
	cd bench && go test -count=1 ./...
	cd interop && go test -count=1 ./...

lint:
	@unformatted=$$(git ls-files -z '*.go' | xargs -0 gofmt -l); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	for module in $(MODULES); do (cd $$module && go vet ./... && golangci-lint run ./...) || exit 1; done

bench:
	cd bench && go run .

interop/node_modules/.package-lock.json: interop/package.json interop/package-lock.json
	cd interop && npm ci --no-audit --no-fund --loglevel=error
