package render

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/plan"
	"github.com/ballast-k8s/ballast/topology"
)

// files mounts the component's files in every container, and returns their ConfigMaps.
//
// Files that need a restart go into an immutable ConfigMap whose name includes a hash of its
// content. A pod of the old revision therefore keeps the old content, even if its container
// restarts, and reverting the spec selects the same ConfigMap again.
func (in Input) files(pod *corev1.PodSpec, vars map[string]string) (fileMaps, field.ErrorList) {
	fixed := &corev1.ConfigMap{Data: map[string]string{}, Immutable: new(true)}
	live := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: in.Site.Names().Workload() + "-live-files"}, Data: map[string]string{}}
	var mounts []corev1.VolumeMount
	var volumes []corev1.Volume

	var errs field.ErrorList
	files := slices.Clone(in.Site.Component.Files)
	for i, f := range files {
		var found field.ErrorList
		files[i].Content, found = expand(f.Content, vars, in.Path.Child("files").Index(i).Child("content"))
		errs = append(errs, found...)
		if len(errs) == maxFileErrors {
			break
		}
	}
	slices.SortFunc(files, func(a, b topology.File) int { return strings.Compare(a.Path, b.Path) })
	for _, f := range files {
		key := objects.Digest(f.Path)
		if !f.Live {
			fixed.Data[key] = f.Content
			mounts = append(mounts, corev1.VolumeMount{Name: "ballast-files", MountPath: f.Path, SubPath: key, ReadOnly: true})
			continue
		}
		// The kubelet refreshes a mounted directory, but never a single file.
		live.Data[key] = f.Content
		name := "ballast-live-" + objects.Digest(path.Dir(f.Path))
		i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == name })
		if i < 0 {
			i, volumes = len(volumes), append(volumes, configMapVolume(name, live.Name))
			mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path.Dir(f.Path), ReadOnly: true})
		}
		volumes[i].ConfigMap.Items = append(volumes[i].ConfigMap.Items, corev1.KeyToPath{Key: key, Path: path.Base(f.Path)})
		volumes[i].ConfigMap.Optional = new(true) // a pod of the old revision may list a file that is gone
	}

	var out fileMaps
	if len(live.Data) > 0 {
		out.live = live
	}
	if len(fixed.Data) > 0 {
		fixed.Name = in.Site.Names().Workload() + "-files-" + objects.Hash(fixed)[:10]
		out.fixed, volumes = fixed, append(volumes, configMapVolume("ballast-files", fixed.Name))
	}
	pod.Volumes = append(pod.Volumes, volumes...)
	for _, c := range containers(pod) {
		c.VolumeMounts = append(c.VolumeMounts, mounts...)
	}
	return out, errs
}

// fileMaps holds the ConfigMaps for a component's files. Each is nil if there are no such files.
type fileMaps struct{ fixed, live *corev1.ConfigMap }

func (f fileMaps) objects() []plan.Object {
	var out []plan.Object
	for _, m := range []*corev1.ConfigMap{f.live, f.fixed} {
		if m != nil {
			out = append(out, m)
		}
	}
	return out
}

func configMapVolume(name, configMap string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}}}
}

// containers returns the init containers and then the others.
func containers(pod *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
