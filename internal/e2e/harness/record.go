package harness

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// checkRecordWrite holds every test to one rule: each accepted write changes the record.
// The API server leaves resourceVersion alone when a write changes nothing, so two operators could both pass that guard.
func (e *Env) checkRecordWrite(r Request, answer []byte) {
	if !r.WritesRecord() {
		return
	}
	var record corev1.ConfigMap
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(answer, nil, &record); err != nil {
		e.Errorf("decoding the answer to %v: %v", r, err)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.recordVersions[record.ResourceVersion] {
		e.Errorf("two writes of %s were accepted as version %s: %v", record.Name, record.ResourceVersion, record.Data)
	}
	e.recordVersions[record.ResourceVersion] = true
}
