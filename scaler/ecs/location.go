package ecs

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/spillway/spillway/internal/base/setting"
)

var (
	// The groups of each are the region, the account, the cluster and any service.
	// A service's ARN in the older form names no cluster.
	clusterName = regexp.MustCompile(`^(?:arn:[-\w]+:ecs:([-\w]+):(\d+):cluster/)?([-\w]+)$`)
	serviceName = regexp.MustCompile(`^(?:arn:[-\w]+:ecs:([-\w]+):(\d+):service/(?:([-\w]+)/)?)?([-\w]+)$`)
)

// A location names a service. Its account is known only from an ARN.
type location struct {
	region, account, cluster, service string
	// clusterRef is the cluster in requests: its ARN if that is known, so that AWS checks the account.
	clusterRef string
}

// locate takes names or ARNs. An ARN's region wins, since the setting may be the environment's.
func locate(region, cluster, service string) (location, error) {
	s := serviceName.FindStringSubmatch(service)
	if s == nil {
		return location{}, setting.Invalid("service", service, "the name or ARN of an ECS service")
	}
	c := clusterName.FindStringSubmatch(cmp.Or(cluster, s[3], "default"))
	if c == nil {
		return location{}, setting.Invalid("cluster", cluster, "the name or ARN of an ECS cluster")
	}
	for i := 1; i <= 3; i++ {
		if c[i] != "" && s[i] != "" && c[i] != s[i] {
			return location{}, errors.New("the ARN in service is not of that cluster: leave cluster out")
		}
	}
	at := location{region: cmp.Or(s[1], c[1], region), account: cmp.Or(s[2], c[2]), cluster: c[3], service: s[4], clusterRef: c[0]}
	if prefix, _, isARN := strings.Cut(service, ":service/"); isARN {
		at.clusterRef = prefix + ":cluster/" + at.cluster
	}
	return at, nil
}
