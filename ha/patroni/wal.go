package patroni

import (
	"cmp"
	"path"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/topology"
)

// walVolume returns the volume that the parameter wal_volume names.
func (s settings) walVolume(site ha.Site) (topology.Volume, bool) {
	return lo.Find(site.Component.Volumes, func(v topology.Volume) bool { return v.Name == s.wal && v.Name != topology.DataVolume })
}

// walDir returns where the WAL is, or "" if it is with the data.
func (s settings) walDir(site ha.Site) string {
	v, found := s.walVolume(site)
	return lo.Ternary(found, path.Join(cmp.Or(v.MountPath, "/"+v.Name), "pg_wal"), "")
}

func (s settings) validateWALVolume(site ha.Site, at *field.Path) field.ErrorList {
	at = at.Child("parameters").Key("wal_volume")
	switch _, found := s.walVolume(site); {
	case s.wal == "":
		return nil
	case site.Component.OwnTemplate:
		return field.ErrorList{field.Forbidden(at, "it needs the engine's preset, which ownTemplate replaces")}
	case !found:
		return field.ErrorList{field.Invalid(at, s.wal, "must name one of the component's volumes, other than "+topology.DataVolume)}
	}
	return nil
}

// addWALDir has initdb and pg_basebackup put the WAL on its volume. These options replace the dynamic ones.
func addWALDir(bootstrap, postgresql document, dir string) {
	bootstrap["initdb"] = append(bootstrap["initdb"].([]any), document{"waldir": dir})
	postgresql["basebackup"] = document{"checkpoint": "fast", "waldir": dir}
}

// moveWAL is a part of the start script. Data that has been restored or upgraded has its WAL with it, and each step of the
// move can be repeated. WAL whose data is gone is set aside once, as it may hold commits that no archive has.
const moveWAL = `wal=$BALLAST_PG_WAL_DIR
if [ ! -s "$data/PG_VERSION" ]; then
  [ ! -e "$wal" ] || [ -e "$wal.orphaned" ] || mv "$wal" "$wal.orphaned"
  rm -rf "$wal"
elif [ ! -L "$data/pg_wal" ]; then
  if [ -d "$data/pg_wal" ]; then
    rm -rf "$wal" && cp -a "$data/pg_wal" "$wal" && sync -f "$wal" && mv "$data/pg_wal" "$data/pg_wal.moved" || exit
  fi
  ln -s "$wal" "$data/pg_wal" || exit
fi
rm -rf "$data/pg_wal.moved"
`
