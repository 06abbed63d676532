package jobs

import (
	"io"
	"log"
	"testing"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

func connect(t *testing.T) *messaging.Bus {
	t.Helper()
	server, err := messaging.StartServer(t.TempDir(), log.New(io.Discard, "", 0))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	bus, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bus.Close)
	return bus
}

func TestARunDoesNotStoreTheWebhook(t *testing.T) {
	t.Parallel()
	ctx, bus := t.Context(), connect(t)
	if err := record.Runs.Create(ctx, bus); err != nil {
		t.Fatal(err)
	}
	config := configs.Config{Gate: "true", Notify: configs.Notify{Webhook: "https://example.com/secret"}}
	if _, err := record.Runs.Append(ctx, bus, "a", 0, record.Update{Settings: &record.Settings{Config: config}}); err != nil {
		t.Fatal(err)
	}
	if h, err := record.Load(ctx, bus, "a"); err != nil || h.Settings.Config.Gate != "true" || h.Settings.Config.Notify.Webhook != "" {
		t.Errorf("read back %+v, %v", h.Settings.Config, err)
	}
}

func TestATrimmedHistoryTakesMoreSteps(t *testing.T) {
	t.Parallel()
	ctx, bus := t.Context(), connect(t)
	if err := record.JobSteps.Create(ctx, bus); err != nil {
		t.Fatal(err)
	}
	for number := range 5 {
		end, err := record.JobSteps.End(ctx, bus, "a")
		if err == nil {
			_, err = record.JobSteps.Append(ctx, bus, "a", end, record.JobStep{Number: number})
		}
		if err == nil {
			err = record.JobSteps.KeepLast(ctx, bus, "a", 2)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if steps, _, err := record.JobSteps.Read(ctx, bus, "a", 0); err != nil || len(steps) != 2 || steps[0].Number != 3 {
		t.Errorf("read back %+v, %v", steps, err)
	}
}
