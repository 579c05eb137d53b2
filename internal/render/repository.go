package render

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/internal/objects"
	"github.com/ballast-k8s/ballast/topology"
)

const (
	// RepositoryVolume is the name of a repository's PVC in a pod.
	RepositoryVolume = "ballast-repository"
	repositoryKeys   = "ballast-repository-keys"
	repositoryMount  = "/var/lib/ballast/repository"
)

// BackupPath returns the folder of a repository that holds a component's lineages.
func BackupPath(namespace, cluster, component string) string {
	return path.Join(namespace, cluster, component)
}

// RepositoryDigest identifies the place of a repository, and whether it is encrypted. Other credentials leave it the same.
func RepositoryDigest(r topology.Repository) string {
	if r.S3 == nil {
		return objects.Digest(r.ClaimName, r.EncryptionSecret)
	}
	return objects.Digest(s3Host(r.S3), r.S3.Bucket, s3Root(r.S3), r.EncryptionSecret)
}

func s3Host(s3 *topology.S3) string {
	return strings.TrimSuffix(strings.TrimPrefix(s3.Endpoint, "https://"), "/")
}

func s3Root(s3 *topology.S3) string { return strings.TrimSuffix(path.Join("/", s3.Path), "/") }

// SecretKeys names some keys of a Secret.
type SecretKeys struct {
	Name string
	Keys []string
}

// RepositorySecrets returns those that open a repository.
func RepositorySecrets(r topology.Repository) []SecretKeys {
	s3 := cmp.Or(r.S3, &topology.S3{})
	return slices.DeleteFunc([]SecretKeys{
		{s3.CredentialsSecret, []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}}, {s3.CASecret, []string{"ca.crt"}}, {r.EncryptionSecret, []string{"passphrase"}},
	}, func(s SecretKeys) bool { return s.Name == "" })
}

// mountArchive gives the members the repository, if they archive their log there. The lineage is no part of the
// template, so a new one restarts nobody.
func (in Input) mountArchive(t *corev1.PodTemplateSpec) {
	main, backup := containerNamed(&t.Spec, in.Site.Component.Name), in.Site.Component.Backup
	if main != nil && backup != nil && in.Backups.Archives {
		t.Annotations = objects.Merged(t.Annotations, map[string]string{objects.Repository: RepositoryDigest(backup.Repository)})
		mountRepository(&t.Spec, main, backup.Repository, false)
	}
}

// mountRepository gives a container one repository, in place of any that it has. The Secrets are optional: without
// them archiving fails, but the database starts.
func mountRepository(pod *corev1.PodSpec, c *corev1.Container, r topology.Repository, readOnly bool) {
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == repositoryKeys })
	c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == repositoryKeys })
	c.Env = slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool { return strings.HasPrefix(v.Name, "BALLAST_REPOSITORY") })

	if s3 := r.S3; s3 != nil {
		setText(c, "BALLAST_REPOSITORY", s3Root(s3))
		setText(c, "BALLAST_REPOSITORY_ENDPOINT", s3Host(s3))
		setText(c, "BALLAST_REPOSITORY_BUCKET", s3.Bucket)
		setText(c, "BALLAST_REPOSITORY_REGION", cmp.Or(s3.Region, "us-east-1"))
	} else {
		setText(c, "BALLAST_REPOSITORY", repositoryMount)
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: r.ClaimName}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: RepositoryVolume, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: RepositoryVolume, MountPath: repositoryMount, ReadOnly: readOnly})
	}
	if r.EncryptionSecret != "" {
		setText(c, "BALLAST_REPOSITORY_ENCRYPTED", "true")
	}

	var files corev1.ProjectedVolumeSource
	for _, secret := range RepositorySecrets(r) {
		source := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name}, Optional: new(true)}
		for _, key := range secret.Keys {
			source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
		}
		files.Sources = append(files.Sources, corev1.VolumeProjection{Secret: source})
	}
	if len(files.Sources) > 0 {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: repositoryKeys, VolumeSource: corev1.VolumeSource{Projected: &files}})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: repositoryKeys, MountPath: ha.RepositoryDir, ReadOnly: true})
	}
}

// setText sets a variable in whose value the kubelet expands nothing.
func setText(c *corev1.Container, name, value string) {
	setEnv(c, corev1.EnvVar{Name: name, Value: unexpanded(value)})
}

func unexpanded(text string) string { return strings.ReplaceAll(text, "$", "$$") }
