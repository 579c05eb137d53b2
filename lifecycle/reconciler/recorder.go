package reconciler

import (
	"context"

	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	toolsevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// NewRecorder returns a recorder for [Options], which sends events while the manager runs. From controller-runtime
// 0.23 on, the manager's own GetEventRecorder does the same.
func NewRecorder(mgr manager.Manager, name string) (toolsevents.EventRecorder, error) {
	client, err := eventsv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	broadcaster := toolsevents.NewBroadcaster(&toolsevents.EventSinkImpl{Interface: client})
	return broadcaster.NewRecorder(mgr.GetScheme(), name), mgr.Add(sender{broadcaster})
}

type sender struct{ broadcaster toolsevents.EventBroadcaster }

func (s sender) Start(ctx context.Context) error {
	defer s.broadcaster.Shutdown()
	err := s.broadcaster.StartRecordingToSinkWithContext(ctx)
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// NeedLeaderElection has it start before the controllers, whose first events it would otherwise drop.
func (sender) NeedLeaderElection() bool { return false }
