# The last commit of each released format.
RELEASED ?= 3436608

.PHONY: test-upgrade

# This build beside each released one, which is built from the git history.
test-upgrade: setup build
	@for commit in $(RELEASED); do \
		dir='$(ZKFC_CACHE)'/released-$$commit; \
		mkdir -p "$$dir" && git archive $$commit | tar -x -C "$$dir" && $(MAKE) -s -C "$$dir" build VERSION=$$commit && \
		ZKFC_RELEASED_BIN="$$dir/bin" ZKFC_BIN=$(CURDIR)/bin go test -tags upgrade -count=1 -v $(ARGS) ./test/upgrade || exit; \
	done
