// Imager turns a static Go program into a container image, with no daemon and
// no base image. It writes an archive for each binary that it is given, one for
// each architecture, and can push them all under one tag.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/spf13/pflag"
)

type options struct {
	image    string
	out      string
	push     bool
	binaries []string
}

func main() {
	var o options
	pflag.StringVar(&o.image, "image", "", "the image's full name, as REGISTRY/NAME:TAG")
	pflag.StringVar(&o.out, "out", ".", "the directory for the archives, which are named NAME-linux-ARCH.tar")
	pflag.BoolVar(&o.push, "push", false, "also push the image, with the credentials of docker login")
	pflag.Parse()
	o.binaries = pflag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "imager:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	// Strict, so that a name with no registry is not quietly pushed to Docker Hub.
	tag, err := name.NewTag(o.image, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("--image %q is not REGISTRY/NAME:TAG: %w", o.image, err)
	}
	if len(o.binaries) == 0 {
		return errors.New("name a binary for each architecture")
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}

	program := path.Base(tag.RepositoryStr())
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, binary := range o.binaries {
		image, platform, err := build(binary, program, tag.TagStr())
		if err != nil {
			return fmt.Errorf("building an image of %s: %w", binary, err)
		}
		archive := filepath.Join(o.out, fmt.Sprintf("%s-%s-%s.tar", program, platform.OS, platform.Architecture))
		if err := tarball.WriteToFile(archive, tag, image); err != nil {
			return fmt.Errorf("writing %s: %w", archive, err)
		}
		fmt.Println("Wrote", archive)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	if !o.push {
		return nil
	}
	return push(ctx, tag, index)
}

func push(ctx context.Context, tag name.Tag, index v1.ImageIndex) error {
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("Pushed %s@%s\n", tag, digest)
	return nil
}
