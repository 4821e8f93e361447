package store

import "cmp"

// Checkpoints returns the settings of a second store beside that of cfg, for what has
// been learned. It is large and can be lost, and so is kept apart from the safety
// records, which every scaler reads whole every few seconds.
func Checkpoints(cfg Config) Config { return beside(cfg, "checkpoints") }

// Notifications returns those of another, for what each receiver has been told. Losing
// it costs only a repeated or a missed message.
func Notifications(cfg Config) Config { return beside(cfg, "notifications") }

func beside(cfg Config, suffix string) Config {
	if _, isFile := FilePath(cfg.URL); isFile {
		cfg.URL += "." + suffix
	} else {
		cfg.Name = cmp.Or(cfg.Name, "default") + ":" + suffix
	}
	return cfg
}
