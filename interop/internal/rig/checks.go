package rig

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"
)

// A Check is one finding of the conformance suite.
type Check struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Description  string `json:"description"`
	Status       Status `json:"status"`
	ErrorMessage string `json:"errorMessage"`
}

// A Status is the outcome of a Check.
type Status string

// The statuses. Info is a line of the suite's log, not a verdict.
const (
	Success Status = "SUCCESS"
	Failure Status = "FAILURE"
	Warning Status = "WARNING"
	Skipped Status = "SKIPPED"
	Info    Status = "INFO"
)

var timestamp = regexp.MustCompile(`-\d{4}-\d\d-\d\dT[\d-]+Z$`)

// Checks reads each checks.json that the suite wrote beneath dir, by the name of
// its folder less the timestamp. The suite's exit status overlooks skipped and
// unscored checks, so judge from these. It fails the test if there are none.
func Checks(t testing.TB, dir string) map[string][]Check {
	t.Helper()
	files, found := os.DirFS(dir), map[string][]Check{}
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(name) != "checks.json" {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		var checks []Check
		err = json.Unmarshal(data, &checks)
		scenario := timestamp.ReplaceAllString(path.Dir(name), "")
		found[scenario] = append(found[scenario], checks...)
		return err
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("read %d checks.json files in %s; error: %v", len(found), dir, err)
	}
	return found
}
