// Dashboards writes Spillway's Grafana dashboards to the folder json.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

//go:generate go run .

func main() {
	files, err := render()
	if err != nil {
		log.Fatal(err)
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// render returns each dashboard's JSON, by its path.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range []board{scaling(), overload()} {
		built, err := b.builder().Build()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.uid, err)
		}
		text, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.uid, err)
		}
		files[filepath.Join("json", b.uid+".json")] = append(text, '\n')
	}
	return files, nil
}
