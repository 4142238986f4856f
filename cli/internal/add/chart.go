package add

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// maxArchive is what a ConfigMap holds.
const maxArchive = 1 << 20

// Chart says where a chart is.
type Chart struct {
	// Ref is oci://host/path/chart, https://host/path/chart, a folder or an archive.
	// With Repository, it is the chart's name there.
	Ref, Repository, Version string
	// SecretName has the credentials for a registry or a repository.
	SecretName string
	PlainHTTP  bool
}

// source also returns the archive of a local chart, which goes into the named ConfigMap.
func (c Chart) source(configMap string) (from v1alpha1.ChartSource, archive []byte, err error) {
	if c.Repository == "" && (strings.HasPrefix(c.Ref, "https://") || strings.HasPrefix(c.Ref, "http://")) {
		slash := strings.LastIndex(c.Ref, "/")
		c.Repository, c.Ref = c.Ref[:slash], c.Ref[slash+1:]
	}
	from.SecretName = c.SecretName
	pinned := strings.ContainsAny(c.Ref[strings.LastIndex(c.Ref, "/")+1:], ":@")
	switch oci := strings.HasPrefix(c.Ref, "oci://"); {
	case !oci && c.Repository == "":
		archive, err = c.pack()
		// With the digest, a new archive in the ConfigMap is a new version.
		return v1alpha1.ChartSource{ConfigMap: &v1alpha1.ConfigMapSource{Name: configMap}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive))}, archive, err
	case oci && pinned && c.Version == "":
		from.OCI = &v1alpha1.OCISource{Reference: c.Ref, PlainHTTP: c.PlainHTTP}
	case pinned:
		err = fmt.Errorf("%s has a version already, so leave out --version", c.Ref)
	case c.Version == "" || strings.ContainsAny(c.Version, "^~*<>| "):
		err = errors.New("--version must name one exact version, so that every cluster gets the same chart")
	case oci:
		// A tag cannot hold the "+" of a version's build.
		from.OCI = &v1alpha1.OCISource{Reference: c.Ref + ":" + strings.ReplaceAll(c.Version, "+", "_"), PlainHTTP: c.PlainHTTP}
	default:
		from.Repository = &v1alpha1.RepositorySource{URL: c.Repository, Chart: c.Ref, Version: c.Version}
	}
	return from, nil, err
}

// pack gives the same bytes for the same files, whenever they were saved.
func (c Chart) pack() ([]byte, error) {
	if _, err := os.Stat(c.Ref); err != nil {
		return nil, fmt.Errorf("%w. For a chart in a repository, give the repository's address with --repo", err)
	}
	chart, err := loader.Load(c.Ref)
	if err != nil {
		return nil, fmt.Errorf("reading the chart %s: %w", c.Ref, err)
	}
	if c.Version != "" && c.Version != chart.Metadata.Version {
		return nil, fmt.Errorf("the chart %s has the version %s, not %s", c.Ref, chart.Metadata.Version, c.Version)
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipped)
	for _, file := range slices.SortedFunc(slices.Values(chart.Raw), func(a, b *common.File) int { return cmp.Compare(a.Name, b.Name) }) {
		if err := writer.WriteHeader(&tar.Header{Name: chart.Name() + "/" + file.Name, Mode: 0o644, Size: int64(len(file.Data))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Data); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(writer.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	if archive.Len() > maxArchive {
		return nil, fmt.Errorf("the chart %s packs to %d bytes, and a ConfigMap holds %d: push it to a registry", c.Ref, archive.Len(), maxArchive)
	}
	return archive.Bytes(), nil
}
