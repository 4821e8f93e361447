package release_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
)

func keys(t *testing.T, p product) {
	s, text := newSite(t, p), read(t, "testdata/keys.yml")
	s.kubeconfig("http://" + testenv.FreeAddr(t))
	s.start("run", s.config(text)).Stop()

	// That the file loads says something only if a key that has gone would be refused.
	const unknown = "zzzzzzzz"
	var root yaml.Node
	must(t, yaml.Unmarshal([]byte(text), &root))
	given := map[string][]string{} // The keys in the file, by the list of known ones in the refusal.
	for _, section := range sections(&root, "") {
		own := section.Content
		section.Content = append(slices.Clone(own), &yaml.Node{Kind: yaml.ScalarNode, Value: unknown}, &yaml.Node{Kind: yaml.ScalarNode, Value: "1"})
		changed, err := yaml.Marshal(&root)
		must(t, err)
		section.Content = own

		v := s.launch("run", s.config(string(changed)))
		if !v.ended() || !strings.Contains(v.Output(), unknown) {
			t.Errorf("an unknown key at line %d is not refused, so the check cannot fail there:\n%s", section.Line, v.Output())
		}
		v.Stop()
		known := regexp.MustCompile(`want one of (.*)|$`).FindStringSubmatch(v.Output())[1]
		for entry := range slices.Chunk(own, 2) {
			given[known] = append(given[known], entry[0].Value)
		}
	}

	if p.recording {
		for known, inFile := range given {
			for key := range strings.SplitSeq(known, ", ") {
				if !slices.Contains(inFile, key) {
					t.Errorf("add the release's key %q to testdata/keys.yml, beside %s", key, inFile)
				}
			}
		}
	}
}

// sections returns the mappings whose keys are Spillway's, and not the user's names.
func sections(node *yaml.Node, key string) []*yaml.Node {
	var all []*yaml.Node
	if node.Kind == yaml.MappingNode && !slices.Contains([]string{"sources", "targets", "env"}, key) {
		all = append(all, node)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			all = append(all, sections(child, "")...)
		} else if i%2 == 1 {
			all = append(all, sections(child, node.Content[i-1].Value)...)
		}
	}
	return all
}
