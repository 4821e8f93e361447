web: spillway run
