package shard

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

// bucketCount and bucketOf must never change: they are stored in labels and Leases.
const bucketCount = 128

// bucket is a fixed group of keys, which changes hands as one.
type bucket uint8

func bucketOf(key string) bucket { return bucket(sha256.Sum256([]byte(key))[0] % bucketCount) }

func (b bucket) String() string { return strconv.Itoa(int(b)) }

// labelled returns the bucket that a label selector takes an object to be in.
func labelled(obj metav1.Object) (bucket, bool) {
	text := obj.GetLabels()[api.BucketLabel]
	n, err := strconv.ParseUint(text, 10, 8)
	return bucket(n), err == nil && n < bucketCount && bucket(n).String() == text
}

// placeOf returns the bucket in which an object that belongs to key is cached.
func placeOf(obj metav1.Object, key string) bucket {
	if b, ok := labelled(obj); ok {
		return b
	}
	return bucketOf(key)
}

// Label lets the API server send an object that belongs to key to its replica alone.
// It changes the object's own map of labels.
func Label(obj metav1.Object, key string) {
	labels := obj.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[api.BucketLabel] = bucketOf(key).String()
	obj.SetLabels(labels)
}

// Labelled reports whether [Label] would change nothing.
func Labelled(obj metav1.Object, key string) bool {
	b, ok := labelled(obj)
	return ok && b == bucketOf(key)
}

// Stray reports whether an object's label names another bucket than that of its key. It
// then reaches the replica of that bucket, and not its own. An object with no label, or
// with one that names no bucket, reaches all, and so is no stray.
func Stray(obj metav1.Object, key string) bool { return placeOf(obj, key) != bucketOf(key) }

// buckets is a set.
type buckets [bucketCount / 8]byte

var noBuckets, allBuckets = buckets{}, buckets{}.complement()

// parseBuckets takes what it cannot read for an empty set.
func parseBuckets(text string) buckets {
	decoded, err := hex.DecodeString(text)
	if err != nil || len(decoded) != len(buckets{}) {
		return noBuckets
	}
	return buckets(decoded)
}

func (s buckets) String() string { return hex.EncodeToString(s[:]) }

func (s buckets) has(b bucket) bool { return s[b/8]&(1<<(b%8)) != 0 }

func (s buckets) with(b bucket) buckets {
	s[b/8] |= 1 << (b % 8)
	return s
}

func (s buckets) complement() buckets {
	for i := range s {
		s[i] = ^s[i]
	}
	return s
}

func (s buckets) and(other buckets) buckets {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

func (s buckets) without(other buckets) buckets { return s.and(other.complement()) }

func (s buckets) or(other buckets) buckets { return s.complement().without(other).complement() }

func (s buckets) each() iter.Seq[bucket] {
	return func(yield func(bucket) bool) {
		for b := range bucket(bucketCount) {
			if s.has(b) && !yield(b) {
				return
			}
		}
	}
}
