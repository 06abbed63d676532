package configs_test

import (
	"strings"
	"testing"

	"coppice/configs"
)

func TestTelemetryNeedsTrust(t *testing.T) {
	for _, trusted := range []bool{false, true} {
		text := "metrics: {listen: 9464}\ntraces: {endpoint: 'http://localhost:4318'}"
		got, _, err := configs.Load(configs.Sources{Root: t.TempDir(), Text: []byte(text), Trusted: trusted})
		if err != nil || (got.Metrics.Listen != "") != trusted || (got.Traces.Endpoint != "") != trusted {
			t.Errorf("trusted %v: %v, %v, error %v", trusted, got.Metrics, got.Traces, err)
		}
	}
}

func TestACollectorsURLHoldsNoKey(t *testing.T) {
	for _, endpoint := range []string{"hunter2:4317", "https://me:hunter2@localhost", "https://localhost?key=hunter2"} {
		if _, _, err := configs.Load(configs.Sources{Env: []string{"COPPICE_TRACES_ENDPOINT=" + endpoint}}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", endpoint, err)
		}
	}
}
