// This module has no code. In the workspace beside it, it raises the library's requirements to the newest.
module github.com/ballast-k8s/ballast/internal/newest

go 1.26.0

require (
	k8s.io/api v0.37.2
	k8s.io/apiextensions-apiserver v0.37.2
	k8s.io/apimachinery v0.37.2
	k8s.io/client-go v0.37.2
	sigs.k8s.io/controller-runtime v0.25.3
)
