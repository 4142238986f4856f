package helmrelease

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"pennant.dev/pennant/libs/parcel"
)

// Status is that of a revision in Helm's history. Pennant writes none that is pending.
type Status = common.Status

// The statuses that Pennant writes or looks for.
const (
	Deployed    = common.StatusDeployed
	Failed      = common.StatusFailed
	Superseded  = common.StatusSuperseded
	Uninstalled = common.StatusUninstalled
)

const (
	// historyLength is how many records are kept, as by Helm.
	historyLength = 10
	// maxUnpacked bounds a record that is read.
	maxUnpacked = 96 << 20

	recordKey = "release"
	// StatusLabel is on a record's Secret.
	StatusLabel = "status"
)

// History is the records of one release, in the Secrets of Helm's default storage. Helm's
// own driver unpacks every record, chart and all, to answer any question.
type History struct {
	name     string
	secrets  corev1client.SecretInterface
	metadata metadata.ResourceInterface
}

// Entry is what the labels of a record say.
type Entry struct {
	Number int
	Status Status
}

// SecretName returns the name of the Secret that holds a record.
func SecretName(release string, number int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, number)
}

// List returns the entries, oldest first.
func (h History) List(ctx context.Context) (entries []Entry, err error) {
	list, err := h.metadata.List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + h.name})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's history: %w", err)
	}
	for _, secret := range list.Items {
		if number, _ := strconv.Atoi(secret.Labels["version"]); secret.Name == SecretName(h.name, number) {
			entries = append(entries, Entry{number, Status(secret.Labels[StatusLabel])})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
	return entries, nil
}

// Latest returns the last record, or nil if there is none.
func (h History) Latest(ctx context.Context) (*Record, error) {
	entries, err := h.List(ctx)
	if len(entries) == 0 {
		return nil, err
	}
	return h.Get(ctx, entries[len(entries)-1].Number)
}

// Standing returns the revisions whose objects may be on the cluster, newest first: the
// last deployed one and those since, as far as they come after a number.
func (h History) Standing(ctx context.Context, after int) (revisions []*Revision, err error) {
	entries, err := h.List(ctx)
	for _, entry := range slices.Backward(entries) {
		if entry.Number <= after || entry.Status == Uninstalled {
			break
		}
		record, err := h.Get(ctx, entry.Number)
		if err != nil {
			return nil, err
		}
		revision, err := record.Revision()
		if err != nil {
			return nil, err
		}
		if revisions = append(revisions, revision); entry.Status == Deployed {
			break
		}
	}
	return revisions, err
}

// Get reads one record.
func (h History) Get(ctx context.Context, number int) (*Record, error) {
	secret, err := h.secrets.Get(ctx, SecretName(h.name, number), metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's history: %w", err)
	}
	record := &Record{}
	packed, err := base64.StdEncoding.DecodeString(string(secret.Data[recordKey]))
	if err != nil || Unpack(packed, record) != nil {
		return nil, fmt.Errorf("the record of Helm in Secret %s/%s is damaged: delete it", secret.Namespace, secret.Name)
	}
	return record, nil
}

// Write records how a revision has ended. One that is deployed supersedes the others.
func (h History) Write(ctx context.Context, record Record, status Status, description string) error {
	record.Info.Status, record.Info.Description, record.Info.LastDeployed = status, description, time.Now()
	record.Info.FirstDeployed = cmp.Or(record.Info.FirstDeployed, record.Info.LastDeployed)
	if err := h.put(ctx, &record); err != nil || status != Deployed {
		return err
	}
	entries, err := h.List(ctx)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		switch {
		case entry.Number >= record.Number:
		case i < len(entries)-historyLength:
			err = errors.Join(err, h.delete(ctx, entry.Number))
		case entry.Status == Deployed:
			err = errors.Join(err, h.supersede(ctx, entry.Number))
		}
	}
	return err
}

func (h History) supersede(ctx context.Context, number int) error {
	record, err := h.Get(ctx, number)
	if err != nil {
		return err
	}
	record.Info.Status = Superseded
	return h.put(ctx, record)
}

func (h History) put(ctx context.Context, record *Record) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: SecretName(h.name, record.Number), Labels: map[string]string{
			"owner": "helm", "name": h.name, "version": strconv.Itoa(record.Number), StatusLabel: string(record.Info.Status),
			"modifiedAt": strconv.FormatInt(time.Now().Unix(), 10),
		}},
		Type: "helm.sh/release.v1",
		Data: map[string][]byte{recordKey: base64.StdEncoding.AppendEncode(nil, Pack(record))},
	}
	if err := parcel.Replace(ctx, h.secrets, secret); err != nil {
		return fmt.Errorf("writing Helm's history: %w", err)
	}
	return nil
}

// Clear deletes all records, the last one last.
func (h History) Clear(ctx context.Context) error {
	entries, err := h.List(ctx)
	for _, entry := range entries {
		if err := h.delete(ctx, entry.Number); err != nil {
			return err
		}
	}
	return err
}

func (h History) delete(ctx context.Context, number int) error {
	if err := h.secrets.Delete(ctx, SecretName(h.name, number), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Helm's history: %w", err)
	}
	return nil
}

// Fits reports whether Helm's storage can hold a packed record, and a description with it.
func Fits(packed []byte) bool {
	return base64.StdEncoding.EncodedLen(len(packed)) < corev1.MaxSecretSize-4096
}

// Pack returns a value as compressed JSON.
func Pack(value any) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_ = json.NewEncoder(zipped).Encode(value) // Only parsed JSON and plain types come here.
	_ = zipped.Close()                        // A buffer takes everything.
	return packed.Bytes()
}

// Unpack is the reverse of [Pack]. Its error quotes nothing.
func Unpack(packed []byte, into any) error {
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || json.NewDecoder(io.LimitReader(zipped, maxUnpacked)).Decode(into) != nil {
		return parcel.ErrDamaged
	}
	return nil
}
