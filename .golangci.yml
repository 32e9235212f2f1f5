version: "2"
run:
  build-tags: [integration, nfs, install, hadoophome, privileged, upgrade]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, unconvert, wastedassign]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
