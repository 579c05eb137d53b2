package objects

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Digest returns a short, one-way digest of the strings.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Hash returns a short hash of a value's content.
//
// Hashes are stored, and a pod restarts when the hash of its template changes, so the result for a
// given value must never change. Hash skips unset fields and ignores the order of fields, so that a
// later version of the API types gives the same hash. A hash of the JSON would not, because
// versions differ in which fields they omit.
func Hash[T any](value T) string {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], hash(reflect.ValueOf(value)))
	return hex.EncodeToString(sum[:])
}

func hash(v reflect.Value) uint64 {
	var sum uint64
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return 0
		}
		return mix(hash(v.Elem()), 1) // a pointer to zero differs from nil
	case reflect.Struct:
		if text, ok := opaque(v); ok {
			return hashText(text)
		}
		for i := range v.NumField() {
			if field := v.Field(i); !field.IsZero() && field.Type() != reflect.TypeFor[metav1.TypeMeta]() {
				if h := hash(field); h != 0 {
					sum += mix(hashText(v.Type().Field(i).Name), h)
				}
			}
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			sum += mix(hash(entry.Key()), hash(entry.Value()))
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			return hashText(v.Bytes())
		}
		for i := range v.Len() {
			sum = mix(sum, hash(v.Index(i)))
		}
	case reflect.String:
		return hashText(v.String())
	case reflect.Bool:
		if v.Bool() {
			return 1
		}
	default:
		n, _ := number(v)
		return math.Float64bits(n)
	}
	return sum
}

// hashText is FNV-1a, except that it returns zero for empty text.
func hashText[T string | []byte](text T) uint64 {
	if len(text) == 0 {
		return 0
	}
	h := uint64(14695981039346656037)
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 1099511628211
	}
	return h
}

// mix combines two hashes, in order, with the finalizer of SplitMix64.
func mix(a, b uint64) uint64 {
	scramble := func(x uint64) uint64 {
		x += 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return x ^ x>>31
	}
	return scramble(scramble(a) + b)
}

func number(v reflect.Value) (float64, bool) {
	switch {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

// opaque returns the canonical text of a struct whose content is unexported, such as a quantity or
// a time.
func opaque(v reflect.Value) (string, bool) {
	if v.NumField() == 0 || v.Field(0).CanInterface() || !v.CanInterface() {
		return "", false
	}
	if q, ok := reflect.TypeAssert[resource.Quantity](v); ok {
		if q.IsZero() { // it has no canonical exponent
			return "0e0", true
		}
		q = q.DeepCopy()
		q.RoundUp(resource.Milli) // as the server does; 0.5Gi, 512Mi and 536870912 are one size
		digits, exponent := q.AsCanonicalBytes(nil)
		return string(digits) + "e" + strconv.Itoa(int(exponent)), true
	}
	if t, ok := reflect.TypeAssert[time.Time](v); ok {
		text, _ := t.MarshalJSON() // the same as below, only faster
		return string(text), true
	}
	text, _ := json.Marshal(v.Interface()) // a value that cannot be encoded counts as unset
	return string(text), true
}
