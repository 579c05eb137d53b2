package main

import (
	"testing"
	"time"
)

func TestStatus(t *testing.T) {
	w := newWorld(t, "")
	w.run(0, "status", "")
	w.run(0, "status -o json", "")
	w.apply(shop())
	w.run(exitPending, "status", "")
	w.env.Settle()
	w.run(0, "status shop -o json", "")

	w.postgres().Stall("shop-postgres-2")
	w.postgres().Write(40)
	w.env.CrashLoop("default", "shop-web-1")
	w.env.Advance(30 * time.Second)
	w.run(exitPending, "status -A", "")
	w.golden()
}

func TestWhy(t *testing.T) {
	w := newWorld(t, "")
	heal := w.env.CrashImage("patroni:1")
	w.apply(shop())
	w.run(exitPending, "why", "")
	w.env.Advance(3 * time.Minute)
	w.run(exitBlocked, "why shop --tail 2", "")
	w.run(exitBlocked, "why -o json", "")
	heal()
	w.env.Advance(10 * time.Minute)
	w.run(0, "why", "")

	w.env.WithholdImage("web:2")
	w.apply(shop("web:1", "web:2"))
	w.env.Advance(time.Minute)
	w.run(exitBlocked, "why", "")
	w.apply(shop())
	w.env.Settle()

	w.env.Kill()
	w.env.CrashLoop("default", "shop-web-1")
	w.env.Advance(time.Minute)
	w.run(exitPending, "why --tail 0", "")
	w.golden()
}

func TestAViewer(t *testing.T) {
	w := newWorld(t, shop())
	w.client = viewer{w.client}
	w.run(0, "status", "")
	w.run(0, "why", "")
	w.run(exitFailed, "plan -f -", shop())
	w.env.CrashLoop("default", "shop-web-1")
	w.env.Advance(3 * time.Minute)
	w.run(exitBlocked, "why", "")
	w.golden()
}
