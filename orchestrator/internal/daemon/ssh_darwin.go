package daemon

func ownSSHSettings(string) error { return nil }
