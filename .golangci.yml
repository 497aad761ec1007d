version: "2"
run:
  build-tags: [browser, chaos, fulldisk, install, lab, python, salt, upgrade]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [kmaster]
