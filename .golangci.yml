version: "2"

run:
  relative-path-mode: cfg
  timeout: 15m
  build-tags: [contract]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ballast-k8s/ballast]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    # The architecture: purity, and who imports whom.
    - depguard
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    # Faults.
    - bidichk
    - bodyclose
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - nilerr
    - nilnesserr
    - reassign
    - rowserrcheck
    - wastedassign
    # Style.
    - copyloopvar
    - errname
    - godox
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars

  settings:
    depguard:
      rules:
        pure:
          files:
            - "${config-path}/images/*.go"
            - "${config-path}/topology/*.go"
            - "${config-path}/plan/*.go"
            - "${config-path}/ha/*.go"
            - "${config-path}/lifecycle/*.go"
            - "${config-path}/lifecycle/internal/*/*.go"
            - "!${config-path}/lifecycle/internal/ruletest/*.go"
            - "${config-path}/internal/render/*.go"
            - "${config-path}/internal/record/*.go"
            - "${config-path}/internal/objects/*.go"
            - "${config-path}/internal/certs/*.go"
            - "${config-path}/internal/spelling/*.go"
            - "!$test"
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: a pure package has no client}
            - {pkg: k8s.io/client-go, desc: a pure package has no client}
            - {pkg: net/http, desc: a pure package does no I/O}
            - {pkg: os, desc: a pure package does no I/O}
            - {pkg: syscall, desc: a pure package does no I/O}
            - {pkg: log, desc: a pure package explains itself in what it returns}
            - {pkg: k8s.io/klog, desc: a pure package explains itself in what it returns}
            - {pkg: k8s.io/utils/clock, desc: a pure package is told the time}
            - {pkg: k8s.io/apimachinery/pkg/util/wait, desc: a pure package never waits}
            - {pkg: math/rand, desc: the same input gives the same plan}
            - {pkg: crypto/rand, desc: the executor generates secrets}
            - {pkg: hash/maphash, desc: its seeds are random}
            - {pkg: github.com/google/uuid, desc: the same input gives the same plan}
            - {pkg: k8s.io/apimachinery/pkg/util/rand, desc: the same input gives the same plan}
            - {pkg: k8s.io/apimachinery/pkg/util/uuid, desc: the same input gives the same plan}
            - {pkg: sync, desc: a pure package starts no goroutine}
            - {pkg: golang.org/x/sync, desc: a pure package starts no goroutine}
            - {pkg: github.com/samber/lo/parallel, desc: a pure package starts no goroutine}
        # ha is left out: it declares the types of an engine's I/O functions. forbidigo holds it to that.
        no-context:
          files:
            - "${config-path}/images/*.go"
            - "${config-path}/topology/*.go"
            - "${config-path}/plan/*.go"
            - "${config-path}/lifecycle/*.go"
            - "${config-path}/lifecycle/internal/*/*.go"
            - "!${config-path}/lifecycle/internal/ruletest/*.go"
            - "${config-path}/internal/render/*.go"
            - "${config-path}/internal/record/*.go"
            - "${config-path}/internal/objects/*.go"
            - "${config-path}/internal/certs/*.go"
            - "${config-path}/internal/spelling/*.go"
            - "!$test"
          deny:
            - {pkg: context, desc: a pure package has nothing to cancel}

        # The import table. Each rule lists the packages of this module that its files may import.
        images:
          list-mode: lax
          files: ["${config-path}/images/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        topology:
          list-mode: lax
          files: ["${config-path}/topology/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/images$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        plan:
          list-mode: lax
          files: ["${config-path}/plan/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        ha:
          list-mode: lax
          files: ["${config-path}/ha/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/internal/certs$
            - github.com/ballast-k8s/ballast/plan$
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        pure-internals:
          list-mode: lax
          files: ["${config-path}/internal/{objects,record,render}/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/ha$
            - github.com/ballast-k8s/ballast/images$
            - github.com/ballast-k8s/ballast/internal/certs$
            - github.com/ballast-k8s/ballast/internal/objects$
            - github.com/ballast-k8s/ballast/internal/spelling$
            - github.com/ballast-k8s/ballast/plan$
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        lifecycle:
          list-mode: lax
          files: ["${config-path}/lifecycle/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/ha$
            - github.com/ballast-k8s/ballast/images$
            - github.com/ballast-k8s/ballast/internal/certs$
            - github.com/ballast-k8s/ballast/internal/objects$
            - github.com/ballast-k8s/ballast/internal/record$
            - github.com/ballast-k8s/ballast/internal/render$
            - github.com/ballast-k8s/ballast/lifecycle/internal/
            - github.com/ballast-k8s/ballast/plan$
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        # The planner's packages. Each may import those above it here, and none below.
        planner:
          list-mode: lax
          files: ["${config-path}/lifecycle/internal/*/*.go", "!${config-path}/lifecycle/internal/{settled,ruletest}/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/ha$
            - github.com/ballast-k8s/ballast/images$
            - github.com/ballast-k8s/ballast/internal/certs$
            - github.com/ballast-k8s/ballast/internal/objects$
            - github.com/ballast-k8s/ballast/internal/record$
            - github.com/ballast-k8s/ballast/internal/render$
            - github.com/ballast-k8s/ballast/internal/spelling$
            - github.com/ballast-k8s/ballast/lifecycle/internal/
            - github.com/ballast-k8s/ballast/plan$
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        above-blueprint:
          files: ["${config-path}/lifecycle/internal/podstatus/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/blueprint, desc: imports go one way}]
        above-snapshot:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/snapshot, desc: imports go one way}]
        above-remedy:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/remedy, desc: imports go one way}]
        above-decision:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/decision, desc: imports go one way}]
        above-ordinals:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/ordinals, desc: imports go one way}]
        above-safety:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/safety, desc: imports go one way}]
        above-diagnosis:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/diagnosis, desc: imports go one way}]
        above-ops:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/ops, desc: imports go one way}]
        above-track:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/track, desc: imports go one way}]
        above-rules:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops,track}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/rules, desc: imports go one way}]
        above-children:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops,track,rules}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/children, desc: imports go one way}]
        above-teardown:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops,track,rules,children}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/teardown, desc: imports go one way}]
        above-commit:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops,track,rules,children,teardown}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/commit, desc: imports go one way}]
        above-status:
          files: ["${config-path}/lifecycle/internal/{podstatus,blueprint,snapshot,remedy,decision,ordinals,safety,diagnosis,ops,track,rules,children,teardown,commit}/*.go", "!$test"]
          deny: [{pkg: github.com/ballast-k8s/ballast/lifecycle/internal/status, desc: imports go one way}]
        engines:
          list-mode: lax
          files: ["${config-path}/ha/*/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/ha$
            - github.com/ballast-k8s/ballast/internal/pgwire$
            - github.com/ballast-k8s/ballast/internal/spelling$
            - github.com/ballast-k8s/ballast/plan$
            - github.com/ballast-k8s/ballast/topology$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        executor:
          list-mode: lax
          files: ["${config-path}/plan/executor/*.go", "!$test"]
          allow:
            - github.com/ballast-k8s/ballast/plan$
          deny: [{pkg: github.com/ballast-k8s/ballast, desc: see the import table}]
        only-examples-and-tests-name-engines:
          files: ["$all", "!$test", "!${config-path}/examples/**", "!${config-path}/internal/e2e/**"]
          deny: [{pkg: github.com/ballast-k8s/ballast/ha/, desc: the caller chooses the engines}]
        examples-use-the-public-api:
          files: ["${config-path}/examples/**"]
          deny: [{pkg: github.com/ballast-k8s/ballast/internal, desc: an example does only what an importer can}]

    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer|Local|LoadLocation)$', msg: a pure package is told the time}
        - {pattern: '^v1\.(Now|NowMicro)$', pkg: '^k8s\.io/apimachinery/pkg/apis/meta/v1$', msg: a pure package is told the time}
        - {pattern: '^context\.(Background|TODO|With.*|AfterFunc|Context\..*)$', msg: a pure package may name a context but not use one}
        - {pattern: '^net\.(Dial|Listen|Lookup|Resolve).*$', msg: a pure package does no I/O}
        - {pattern: '^(fmt\.Print(f|ln)?|print|println)$', msg: a pure package does no I/O}
        - {pattern: '^(lo|mutable)\.(Sample.*|Shuffle|RandomString|Async.*)$', msg: a pure package uses no randomness and no goroutine}

    staticcheck:
      # The default set, less the advice to write owner.DeepCopy() for a copy of only its metadata.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-equal
        - name: unexported-return
        - name: unreachable-code
        - name: use-any
        - name: var-declaration
        - name: var-naming

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # These hold for the pure packages only, and not for their tests.
      - linters: [forbidigo, gochecknoglobals]
        path-except: ^(images|topology|plan|ha|lifecycle|lifecycle/internal/[a-z]+|internal/(certs|objects|record|render))/[^/]+\.go$
      - linters: [forbidigo, gochecknoglobals]
        path: (_test\.go|/ruletest/.*)$
