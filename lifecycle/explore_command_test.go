package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/lifecycle/lifecycletest"
	"github.com/ballast-k8s/ballast/topology"
)

// person carries out the commands of a script, on the Database "shop".
type person struct {
	*lifecycletest.Env
	// variant is synchronous, or the name of an engine.
	variant  string
	operator func(*lifecycletest.Env) lifecycletest.Operator
}

// do carries out one command. testdata/README.md lists them.
func (p person) do(line string) error {
	verb, rest, _ := strings.Cut(line, " ")
	args, pg := strings.Fields(rest), p.System("default", "shop-pg")
	switch verb {
	case "create":
		return p.create(args)
	case "legacy":
		return installLegacy(p.Env, p.spec(), rest == "operator")
	case "old-manager":
		return change(p, "shop-pg", func(set *appsv1.StatefulSet) error { set.Spec.Replicas = new(int32(4)); return nil })
	case "take-back":
		return takeBack(p.Env)
	case "set":
		if p.awaitsAdoption() && (strings.HasPrefix(rest, "replicas=") || strings.HasPrefix(rest, "image=")) {
			return nil // such an edit refuses the adoption, so a person makes it only afterwards
		}
		return change(p, "shop", func(shop *Database) error { return setFields(&shop.Spec, args) })
	case "request":
		return change(p, "shop", func(shop *Database) error { return annotateRequest(shop, args[0], args[1]) })
	case "delete":
		return p.Client().Delete(context.Background(), &Database{ObjectMeta: objectNamed("shop")}, client.PropagationPolicy(rest))
	case "cordon", "uncordon":
		return change(p, rest, func(node *corev1.Node) error { node.Spec.Unschedulable = verb == "cordon"; return nil })
	case "taint":
		return change(p, rest, func(node *corev1.Node) error { node.Spec.Taints = append(node.Spec.Taints, drainTaint); return nil })
	case "lose-claim":
		return p.Client().Delete(context.Background(), &corev1.PersistentVolumeClaim{ObjectMeta: objectNamed("data-" + rest)})
	case "restore":
		return p.restore()
	case "password":
		return p.setPassword(rest)
	case "repository":
		return p.Client().Create(context.Background(), repositoryPVC())
	case "versions":
		p.ImageVersions(args[0], args[1:]...)
	case "damage-backups":
		p.DamageBackups()
	case "wait", "outage":
		return p.wait(rest, verb == "outage")
	case "drain":
		p.Drain(rest)
	case "crash-image":
		p.CrashImage(rest)
	case "withhold-image":
		p.WithholdImage(rest)
	case "publish-image":
		p.WithholdImage(rest)()
	case "lead":
		pg.Switchover(rest)
	case "strand":
		pg.Strand(rest)
	case "pause":
		pg.Pause()
	case "resume":
		pg.Pause()()
	case "recover":
		p.recover()
	default:
		begin, found := p.sicknesses()[verb]
		if !found {
			return fmt.Errorf("there is no command %q", verb)
		}
		begin(rest)
	}
	return nil
}

// setPassword creates or edits the Secret that the field ownSecret names.
func (p person) setPassword(password string) error {
	own := &corev1.Secret{ObjectMeta: objectNamed("own"), Data: map[string][]byte{"username": []byte("admin"), "password": []byte(password)}}
	if err := p.Client().Create(context.Background(), own.DeepCopy()); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return change(p, "own", func(secret *corev1.Secret) error { secret.Data = own.Data; return nil })
}

func (p person) wait(duration string, withoutOperator bool) error {
	d, err := time.ParseDuration(duration)
	if withoutOperator {
		p.Kill()
		defer p.Start(p.operator(p.Env))
	}
	p.Advance(d)
	return err
}

// sicknesses returns the commands that make a member of pg sick.
func (p person) sicknesses() map[string]func(member string) (cure func()) {
	pg := p.System("default", "shop-pg")
	return map[string]func(string) func(){
		"stall": pg.Stall, "delay-copy": pg.DelayCopy, "delay-replay": pg.DelayReplay, "firewall": pg.Firewall,
		"crash-sidecar": func(member string) func() { return p.CrashSidecars("default", member) },
	}
}

// recover ends every sickness. A person keeps no state, so it begins each again to get its cure.
func (p person) recover() {
	for _, begin := range p.sicknesses() {
		for ordinal := range int32(5) {
			begin(topology.Names{Cluster: "shop", Component: "pg"}.Member(ordinal))()
		}
	}
}

var drainTaint = corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}

func change[T any, P interface {
	*T
	client.Object
}](p person, name string, edit func(P) error) error {
	obj := P(new(T))
	if err := p.Client().Get(context.Background(), client.ObjectKey{Namespace: "default", Name: name}, obj); err != nil {
		return err
	}
	if err := edit(obj); err != nil {
		return err
	}
	return p.Client().Update(context.Background(), obj)
}

// spec returns the variant's.
func (p person) spec() topology.Spec {
	spec := threeMembers()
	switch c := &spec.Components[0]; p.variant {
	case "synchronous":
		c.Parameters = topology.Parameters{"synchronous_mode": "true"}
	case "quorum", "roster", "transferring", "pools", "healing", "sentinel":
		c.Engine = p.variant
	}
	return spec
}

func (p person) create(fields []string) error {
	shop := &Database{ObjectMeta: objectNamed("shop"), Spec: p.spec()}
	if slices.Contains(fields, "adopt") {
		if err := adopting(p.Client(), &shop.Spec); err != nil {
			return err
		}
	}
	if err := setFields(&shop.Spec, fields); err != nil {
		return err
	}
	return p.Client().Create(context.Background(), shop)
}

func (p person) awaitsAdoption() bool {
	var set appsv1.StatefulSet
	err := p.Client().Get(context.Background(), client.ObjectKey{Namespace: "default", Name: "shop-pg"}, &set)
	return err == nil && set.Labels[topology.ClusterLabel] == ""
}

func setFields(spec *topology.Spec, fields []string) error {
	for _, field := range fields {
		c := &spec.Components[0]
		switch key, value, _ := strings.Cut(field, "="); key {
		case "adopt": // create has seen to it
		case "handBack":
			withHandBack(spec)
		case "system":
			spec.Components = fiveComponents(*c)
		case "without":
			spec.Components = slices.DeleteFunc(spec.Components, func(c topology.Component) bool { return c.Name == value })
		case "hooks":
			for event := range strings.SplitSeq(value, ",") {
				c.Hooks = append(c.Hooks, topology.Hook{Event: topology.Event(event), Command: []string{"run"}, Image: "hook:1"})
			}
		case "tls":
			c.TLS = map[string]*topology.TLS{"on": {}, "allowPlain": {AllowPlain: true}, "short": {Lifetime: &metav1.Duration{Duration: 6 * time.Hour}}}[value]
		case "backup":
			withBackups(spec)
		case "restoreFrom":
			c.RestoreFrom = &topology.RestoreSource{IfNone: topology.IfNone(value)}
		case "ownSecret":
			c.CredentialsSecret = "own"
		case "client":
			spec.Components = append(spec.Components, topology.Component{Name: "app", Image: "app:1", DependsOn: []string{"pg"}})
		case "pooler":
			spec.Components = append(spec.Components, topology.Component{Name: "pooler", Engine: "pgbouncer", Image: "pgbouncer:1", Replicas: new(int32(2)), DependsOn: []string{"pg"}})
		case "replaceVolumes":
			c.ReplaceVolumes = value != "false"
		case "volumes":
			c.Storage, c.Volumes = nil, volumesOf(value)
		case "stopped":
			spec.Stopped = value == "true"
		case "autoRollback":
			spec.AutoRollback = value == "true"
		case "terminationPolicy":
			spec.TerminationPolicy = topology.TerminationPolicy(value)
		case "cordonPolicy":
			spec.CordonPolicy = topology.CordonPolicy(value)
		case "engine":
			c.Engine = value
		case "sidecar":
			c.Template = &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"pg"},{"name":"metrics","image":"metrics:1"}]}}`)}
		case "image":
			c.Image = value
		case "storage":
			c.Storage = new(resource.MustParse(value))
		case "replicas":
			n, err := strconv.ParseInt(value, 10, 32)
			if err != nil {
				return err
			}
			c.Replicas = new(int32(n))
		default:
			withParameter(key, value)(spec)
		}
	}
	return nil
}

// volumesOf reads NAME:SIZE[:CLASS],...
func volumesOf(list string) (volumes []topology.Volume) {
	for text := range strings.SplitSeq(list, ",") {
		parts := append(strings.Split(text, ":"), "")
		volumes = append(volumes, topology.Volume{Name: parts[0], Size: resource.MustParse(parts[1]), StorageClassName: lo.EmptyableToPtr(parts[2])})
	}
	return volumes
}

// fiveComponents puts pg in the middle of a system that has the shape of Pulsar's.
func fiveComponents(pg topology.Component) []topology.Component {
	pg.DependsOn = []string{"zk"}
	initialize := []topology.Hook{{Event: topology.Initialize, Command: []string{"run"}}}
	return []topology.Component{
		pg,
		{Name: "zk", Engine: "roster", Image: "zk:1", Replicas: new(int32(3)), Storage: pg.Storage},
		{Name: "broker", Image: "broker:1", DependsOn: []string{"zk", "pg"}, Hooks: initialize},
		{Name: "proxy", Image: "proxy:1", DependsOn: []string{"broker"}},
		{Name: "recovery", Image: "recovery:1", DependsOn: []string{"pg"}},
	}
}

func annotateRequest(shop *Database, name, value string) error {
	if strings.Contains(value, "IDENTITY") {
		if len(shop.Status.Components) == 0 {
			return errors.New("the status has no identity yet")
		}
		value = strings.ReplaceAll(value, "IDENTITY", shop.Status.Components[0].Identity)
	}
	metav1.SetMetaDataAnnotation(&shop.ObjectMeta, "ballast.dev/"+name, value)
	return nil
}

// restore destroys the namespace, and brings back all but its pods, the Database first.
func (p person) restore() error {
	ctx, shop := context.Background(), &Database{}
	backup, err := children(p.Client())
	err = errors.Join(err, p.Client().Get(ctx, client.ObjectKey{Namespace: "default", Name: "shop"}, shop))
	backup = slices.DeleteFunc(slices.Insert(backup, 0, client.Object(shop)), func(obj client.Object) bool {
		obj.SetResourceVersion("")
		_, isPod := obj.(*corev1.Pod)
		return isPod
	})

	p.Kill()
	namespace := func() client.Object { return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}} }
	err = errors.Join(err, change(p, "shop", func(shop *Database) error { shop.Finalizers = nil; return nil }), p.Client().Delete(ctx, namespace()))
	p.Settle()
	err = errors.Join(err, p.Client().Create(ctx, namespace()))
	p.Start(p.operator(p.Env))
	for _, obj := range backup {
		err = errors.Join(err, client.IgnoreAlreadyExists(p.Client().Create(ctx, obj)))
		p.Advance(time.Second)
	}
	return err
}
