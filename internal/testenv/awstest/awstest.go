// Package awstest keeps AWS's client on loopback, and starts moto, which imitates AWS.
package awstest

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/spillway/spillway/internal/testenv"
)

// What tests call AWS with. Account is moto's.
const (
	Region  = "us-east-1"
	Account = "123456789012"
	KeyID   = "AKIATESTTESTTESTTEST"
	Secret  = "hunter2-s3cret"
)

// Env returns the variables that give a client a region and static credentials, and keep it
// from the metadata address and from the machine's own profiles.
func Env() []string {
	return []string{
		"AWS_REGION=" + Region, "AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Isolate sets Env until the test ends.
func Isolate(t testing.TB) {
	for _, pair := range Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Config is for a test's own client of a server.
func Config(endpoint string) aws.Config {
	return aws.Config{Region: Region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(KeyID, Secret, "")}
}

// StartMoto starts an empty server, and returns its host:port. It calls Isolate.
func StartMoto(t testing.TB) string {
	t.Helper()
	Isolate(t)
	addr := testenv.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	moto := testenv.Start(t, exec.Command(testenv.Need(t, "moto_server"), "--host", host, "--port", port))
	t.Cleanup(moto.Kill)
	moto.WaitListening(t, addr)
	return addr
}

// Allowing returns an endpoint that passes some actions of a service on to another, and denies
// the rest as IAM does.
func Allowing(t testing.TB, endpoint, service string, actions ...string) string {
	t.Helper()
	target, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if action := Action(r); slices.Contains(actions, action) {
			proxy.ServeHTTP(w, r)
		} else {
			Fail(w, http.StatusBadRequest, "AccessDeniedException", "User: spillway is not authorized to perform: "+service+":"+action)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Action returns the operation that a request in AWS's JSON protocol calls.
func Action(r *http.Request) string {
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return action
}

// Fail replies with an error in that protocol.
func Fail(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"__type": code, "message": message})
}
