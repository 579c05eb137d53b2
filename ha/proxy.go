package ha

import "context"

// Proxy is how an engine that stands between clients and the first component in its DependsOn makes them wait, so that
// a switchover or a restart in place gives them no error. Each function is about one of the proxy's own members.
//
// Ballast calls Prepare on all of them, then Hold on all, then makes the change, and then calls Release.
type Proxy struct {
	_ [0]func()

	// Prepare returns once the transactions that were open have ended. It must keep no client waiting, and give up
	// within seconds: the change is then put off, and nobody has been stalled for it.
	Prepare func(ctx context.Context, c Conn, member string) error
	// Hold makes new transactions wait, and returns once none is open. It must give up within seconds. The member
	// must end a hold by itself, as the operator may die before it calls Release.
	Hold func(ctx context.Context, c Conn, member string) error
	// Release lets the clients go on, once the member reaches a primary. It is called after a Hold that failed, too.
	Release func(ctx context.Context, c Conn, member string) error
}
