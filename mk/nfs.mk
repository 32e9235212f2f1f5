.PHONY: test-nfs

# Real NameNodes on kernel NFS, in User-Mode Linux guests. Needs root.
test-nfs: setup
	@lab/nfs/install
	@$(MAKE) --no-print-directory bin/zkfc
	@ZKFC_BIN=$(CURDIR)/bin go test -tags nfs -count=1 -v -timeout 30m $(ARGS) ./test/nfs
