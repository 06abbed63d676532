package daemon

import (
	"path/filepath"

	"coppice/orchestrator/internal/telemetry"
)

func (d *daemon) startTelemetry() {
	d.telemetry = telemetry.Start(telemetry.Options{Env: d.Env, Repository: filepath.Base(d.Dir), Version: d.Build.Version, Log: d.Log})
}
