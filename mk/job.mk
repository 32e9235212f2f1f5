.PHONY: demo-job

demo-job: setup
	@$(MAKE) --no-print-directory build
	@ZKFC_BIN=$(CURDIR)/bin go run ./lab/cmd/demo-job
