package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// TaskStarted expects a task, in the form of the extension or of 2025-11-25, and records its id.
func TaskStarted(taskID *string) Message {
	type started struct {
		TaskID string
		Task   struct{ TaskID string }
	}
	return resultOf(func(result started) error {
		if *taskID = cmp.Or(result.TaskID, result.Task.TaskID); *taskID == "" {
			return errors.New("want a task")
		}
		return nil
	})
}

// TaskPolled expects a task that is working, or has completed with a result that passes verify.
func TaskPolled(verify Message, completed *bool) Message {
	type task struct {
		Status string
		Result json.RawMessage
	}
	return resultOf(func(result task) error {
		switch *completed = result.Status == "completed"; {
		case *completed:
			return verify(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":%s}`, result.Result), "1")
		case result.Status != "working":
			return errors.New("want a task that is working or has completed")
		}
		return nil
	})
}
