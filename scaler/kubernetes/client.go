package kubernetes

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// newClient returns a client of apps/v1, and the namespace to use it in. Its
// scheme knows only errors: the generated clientset would load every API type,
// whether or not a target uses Kubernetes.
func newClient(cfg Config, rules *clientcmd.ClientConfigLoadingRules) (*rest.RESTClient, string, error) {
	rules.ExplicitPath = strings.TrimSpace(cfg.Kubeconfig)
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false // Migration would write to ~/.kube.
	overrides := &clientcmd.ConfigOverrides{CurrentContext: strings.TrimSpace(cfg.Context)}
	overrides.Context.Namespace = strings.TrimSpace(cfg.Namespace)
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("kubeconfig: found no cluster: want a file with a current context, or a pod with a service account token")
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.APIPath, config.GroupVersion = "/apis", &schema.GroupVersion{Group: "apps", Version: "v1"}
	config.UserAgent, config.WarningHandler = "spillway", rest.NoWarnings{}
	config.QPS = -1 // The scaler paces its own calls.
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	return client, namespace, nil
}
