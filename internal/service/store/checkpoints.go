package store

import "cmp"

// Checkpoints returns the settings of a second store beside that of cfg, for what has
// been learned. It is large and can be lost, and so is kept apart from the safety
// records, which every scaler reads whole every few seconds.
func Checkpoints(cfg Config) Config {
	if _, isFile := FilePath(cfg.URL); isFile {
		cfg.URL += ".checkpoints"
	} else {
		cfg.Name = cmp.Or(cfg.Name, "default") + ":checkpoints"
	}
	return cfg
}
