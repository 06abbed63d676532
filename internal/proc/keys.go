package proc

import (
	"slices"
	"strings"
)

// markedKeys lists the variables that hold keys although their names do not say so.
const markedKeys = "COPPICE_KEY_VARIABLES"

// MarkKeys returns env with more variables among its ProviderKeys.
func MarkKeys(env, names []string) []string {
	if len(names) == 0 {
		return env
	}
	all := slices.Concat(strings.Fields(Getenv(env, markedKeys)), names)
	slices.Sort(all)
	return append(Without(env, markedKeys), markedKeys+"="+strings.Join(slices.Compact(all), " "))
}

// ClusterURL is the variable that names a NATS server. With a password in it, it is among the ProviderKeys.
const ClusterURL = "COPPICE_NATS_URL"

// ProviderKeys names the variables of env that hold keys to models and other services.
func ProviderKeys(env []string) (names []string) {
	names = strings.Fields(Getenv(env, markedKeys))
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_AUTH_TOKEN") || strings.HasSuffix(name, "_OAUTH_TOKEN") {
			names = append(names, name)
		}
	}
	if strings.Contains(Getenv(env, ClusterURL), "@") {
		names = append(names, ClusterURL)
	}
	return names
}
