package e2e

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/topology"
)

// The lab's volumes hold 20Gi and nothing can expand them. So a claim that asks for up to 20Gi has grown as soon as
// the API server accepts it, and one that asks for more is growing for ever.
func TestLabVolumeGrowth(t *testing.T) {
	p := newLonePostgres(t, quick, replicas(2), func(s *topology.Spec) {
		s.Components[0].Storage = nil
		s.Components[0].Volumes = []topology.Volume{
			{Name: "data", Size: resource.MustParse("1Gi")}, {Name: "archive", Size: resource.MustParse("1Gi")},
		}
	})
	primary, history := p.primary(), p.Follow()
	wantSizes := func(sizes map[string]string) {
		t.Helper()
		var set appsv1.StatefulSet
		p.Must(p.Get(workload, &set))
		for _, template := range set.Spec.VolumeClaimTemplates {
			claims := []corev1.PersistentVolumeClaim{template, {}, {}}
			p.Must(p.Get(template.Name+"-"+member(0), &claims[1]))
			p.Must(p.Get(template.Name+"-"+member(1), &claims[2]))
			for _, claim := range claims {
				if got := claim.Spec.Resources.Requests.Storage().String(); got != sizes[template.Name] {
					t.Fatalf("%s asks for %s, want %s", claim.Name, got, sizes[template.Name])
				}
			}
		}
	}

	p.edit("volumes/0/size", `"2Gi"`)
	if refused := p.Wait("Blocked", "WriteRefused"); !strings.Contains(refused.Message, "resize") {
		t.Error("the message does not give the API server's reason")
	}
	wantSizes(map[string]string{"data": "1Gi", "archive": "1Gi"})

	p.Lab().AllowExpansion()
	p.edit("volumes/1/size", `"3Gi"`)
	p.wantPrimary(primary)
	wantSizes(map[string]string{"data": "2Gi", "archive": "3Gi"})

	p.edit("volumes/1/size", `"2Gi"`)
	p.Wait("Blocked", "ShrinkRefused")
	wantSizes(map[string]string{"data": "2Gi", "archive": "3Gi"})

	p.edit("volumes/1/size", `"30Gi"`)
	p.waitUnready(fmt.Sprintf("archive-%s is growing from 20Gi to 30Gi", member(0)))
	p.verifyRows(primary)
	p.wantChanges(history)
}
