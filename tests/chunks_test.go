package tests

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestHowDatasetsAreStored(t *testing.T) { checkStorage(t, harness.Serial) }

func checkStorage(t *testing.T, stack harness.Stack) {
	w := harness.NewWorkspace(t)
	said := w.Trace("--", stack.Compile(t, "cases/storage.c")).Stdout
	var report struct {
		Datasets []struct {
			File    string
			Storage any
		}
	}
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.ProfileName)), &report))
	got := map[string]any{}
	for _, dataset := range report.Datasets {
		got[filepath.Base(dataset.File)] = dataset.Storage
	}
	var want map[string]any
	harness.Check(t, json.Unmarshal([]byte(said), &want))
	harness.Equal(t, "the storage", got, want)
}
