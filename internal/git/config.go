package git

import "context"

// Config returns the last value of key, or "".
func (r Repo) Config(ctx context.Context, key string) (string, error) {
	return r.config(ctx, "--no-type", key)
}

// ConfigBool reports whether key is set and true.
func (r Repo) ConfigBool(ctx context.Context, key string) (bool, error) {
	value, err := r.config(ctx, "--type=bool", key)
	return value == "true", err
}

func (r Repo) config(ctx context.Context, kind, key string) (string, error) {
	value, err := r.line(ctx, "config", kind, "--get", "--", key)
	if exited(err, 1) {
		return "", nil
	}
	return value, err
}
