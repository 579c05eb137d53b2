package patroni

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
)

// This file holds what differs for a component with a pod template of its own, such as Spilo's. Its configuration is
// somebody else's, so only the parameters that the spec names are written, and none of the preset's defaults.

// ownLoopWait is Patroni's own default.
const ownLoopWait = 10

// scopeOf returns Patroni's name for the cluster. With Endpoints, the main Service must have that name too.
func scopeOf(site ha.Site) string {
	return cmp.Or(site.Component.Parameters["scope"], site.Names().MainService())
}

var (
	otherStore = regexp.MustCompile(`^(PATRONI_)?(ETCD3?|CONSUL|ZOOKEEPER|EXHIBITOR|RAFT)_(HOSTS?|URL|SRV|DISCOVERY_DOMAIN|SELF_ADDR)$`)
	apiTLS     = regexp.MustCompile(`^(PATRONI_RESTAPI_CERTFILE|SSL_RESTAPI_CERTIFICATE_FILE)$`)
)

// validateTemplate refuses what the variables of Patroni or of Spilo show. The rest shows when the primary is probed.
func validateTemplate(main corev1.Container, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, v := range main.Env {
		switch at := at.Child("env").Key(v.Name); {
		case v.Value == "" && v.ValueFrom == nil:
		case otherStore.MatchString(v.Name):
			errs = append(errs, field.Forbidden(at, "Patroni must keep its state in Kubernetes, where the operator reads it"))
		case apiTLS.MatchString(v.Name):
			errs = append(errs, field.Forbidden(at, "Patroni's API must answer plain HTTP, on port 8008"))
		}
	}
	return errs
}

// validateOwn refuses the parameters that work only with the preset, or only without it.
func validateOwn(site ha.Site, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(site.Component.Parameters)) {
		needsPreset := key == "bin_dir" || key == "pg_hba" || strings.HasPrefix(key, slotsPrefix) || strings.HasPrefix(key, standbyPrefix)
		switch at := at.Child("parameters").Key(key); {
		case site.Component.OwnTemplate && needsPreset:
			errs = append(errs, field.Forbidden(at, "under ownTemplate, set it in the template, or with patronictl"))
		case !site.Component.OwnTemplate && key == "scope":
			errs = append(errs, field.Forbidden(at, "it needs ownTemplate; the preset's scope is the main Service's name"))
		}
	}
	return errs
}

// givenConfig returns those dynamic settings that the spec names.
func givenConfig(site ha.Site, s settings) map[string]any {
	config := dynamicConfig(site, s)
	maps.DeleteFunc(config, func(path string, _ any) bool {
		_, given := site.Component.Parameters[path]
		if name, isServers := strings.CutPrefix(path, serverPath); isServers {
			_, given = s.server[name]
		}
		return !given
	})
	return config
}

// templateLabels include those by which Patroni finds its state, as it finds its members by the same ones.
func templateLabels(site ha.Site) map[string]string {
	var template metav1.PartialObjectMetadata
	if raw := site.Component.Template; raw != nil {
		text, _ := raw.MarshalJSON()        // the planner has decoded it
		_ = json.Unmarshal(text, &template) // likewise
	}
	return template.Labels
}

// apiLoginOf returns the credentials of a member's REST API. They are empty if a template of its own sets none.
func apiLoginOf(ctx context.Context, c ha.Conn, member string) (login apiLogin, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read the password of Patroni's API: %w", err)
		}
	}()
	if !c.Site.Component.OwnTemplate {
		passwords, err := c.Passwords(ctx, c.Site.Names().InternalSecret(), apiPasswordKey)
		return apiLogin{apiUser, passwords}, err
	}
	var user, password string
	pod, err := c.Pod(member)
	if err == nil {
		user, err = c.Variable(ctx, pod, "PATRONI_RESTAPI_USERNAME")
	}
	if err == nil {
		password, err = c.Variable(ctx, pod, "PATRONI_RESTAPI_PASSWORD")
	}
	return apiLogin{user, []string{password}}, err
}
