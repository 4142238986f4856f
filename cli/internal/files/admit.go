package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// Fit fills in an object's defaults and checks it. It takes the API server's own steps, short of its CEL rules. Its errors
// quote no value but metadata, as one could be a Secret's.
func Fit(object map[string]any, s *structural.Structural) error {
	if unknown := pruning.PruneWithOptions(object, s, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return fmt.Errorf("unknown field %q", unknown[0])
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s)
	defaulting.Default(object, s)

	var problems []string
	for _, err := range validate.NewSchemaValidator(s.ToKubeOpenAPI(), nil, "", strfmt.Default).Validate(object).Errors {
		problems = append(problems, describe(err))
	}
	if len(problems) == 0 {
		problems = checkEmbedded(object, s)
	}
	if len(problems) > 0 {
		return errors.New(slices.Min(problems)) // They come in no fixed order.
	}
	return nil
}

// checkEmbedded finds, for one, a manifest whose namespace or label is a {{VARIABLE}}.
func checkEmbedded(object map[string]any, s *structural.Structural) (problems []string) {
	for _, err := range objectmeta.Validate(context.Background(), nil, object, s, false) {
		if _, isText := err.BadValue.(string); !isText {
			err.BadValue = field.OmitValueType{}
		}
		problems = append(problems, err.Error())
	}
	return problems
}

// describe words a schema's complaint for somebody who wrote a file, and not a request.
func describe(err error) string {
	text := strings.TrimPrefix(strings.Replace(err.Error(), " in body ", " ", 1), ".")
	invalid, ok := errors.AsType[*openapierrors.Validation](err)
	switch {
	case ok && invalid.Code() == openapierrors.EnumFailCode:
		return fmt.Sprintf("%s must be one of %q", invalid.Name, invalid.Values)
	case ok && invalid.Code() == openapierrors.InvalidTypeCode:
		// After the colon comes the type that was found or, for a format, the value.
		text, _, _ = strings.Cut(text, ": ")
		if found, _ := invalid.Value.(string); slices.Contains([]string{"object", "array", "string", "boolean", "integer", "number", "null"}, found) {
			text += ", and is of type " + found
		}
	}
	return text
}

func checkMetadata(object map[string]any) error {
	metadata, _, err := objectmeta.GetObjectMeta(object, false)
	if err != nil {
		return fmt.Errorf("metadata: %w", err)
	}
	return apivalidation.ValidateObjectMeta(metadata, metadata.Namespace != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")).ToAggregate()
}
