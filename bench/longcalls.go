package main

import (
	"bytes"
	"fmt"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// progressCall is for stdio. It checks the messages once all have come, so
// that a slow reader does not hold the server back. The reply may overtake reports.
func progressCall() load {
	const reports = 10_000
	params := callOf(workload.CountTool, workload.CountArgs{Reports: reports})
	params.ProgressToken = "count"
	bind := func(conn wire.Conn, revision string) operation {
		request := wire.NewRequest(revision, toolsCall, params)
		return func() (time.Duration, error) {
			start := time.Now()
			first, err := conn.Exchange(request)
			messages := bytes.Clone(first.Body)
			for read := 0; read < reports && err == nil; read++ {
				var next []byte
				next, err = conn.(wire.Follower).Next()
				messages = append(messages, next...)
			}
			if err != nil {
				return 0, err
			}
			return time.Since(start), verifyReports(messages, first.ID, check.Progress{ProgressToken: params.ProgressToken, Total: reports, Message: workload.Counting})
		}
	}
	return load{workload: workload.Wide, warmUp: 1, stretch: 2, bind: bind}
}

// verifyReports expects each report that follows last, in order, and the reply to id.
func verifyReports(messages []byte, id string, last check.Progress) error {
	for message := range bytes.Lines(messages) {
		var err error
		if bytes.Contains(message, []byte(id)) {
			err = check.Text(workload.Done)(message, id)
		} else {
			last.Progress++
			err = last.Verify(message)
		}
		if err != nil {
			return err
		}
	}
	if last.Progress != last.Total {
		return fmt.Errorf("got %v reports, want %v", last.Progress, last.Total)
	}
	return nil
}

// taskCall starts a task, and has finish see it to its result.
func taskCall(finish func(conn wire.Conn, taskID string, isResult check.Message) (time.Duration, error)) load {
	bind := func(conn wire.Conn, revision string) operation {
		d := newDice(0)
		return func() (time.Duration, error) {
			args := d.terms()
			params := callOf(workload.AddTool, args)
			if params.Tasks = revision == wire.Modern; !params.Tasks {
				params.Task, params.MayStream = struct{}{}, true
			}
			var taskID string
			starting, err := exchange(conn, wire.NewRequest(revision, toolsCall, params), check.TaskStarted(&taskID))
			if err != nil {
				return 0, err
			}
			finishing, err := finish(conn, taskID, check.Structured(workload.Add(args)))
			return starting + finishing, err
		}
	}
	return load{workload: workload.Tasks, warmUp: 160, invalid: smallCall().invalid, bind: bind}
}

// pollTask asks again at once, so a task that is slow to finish costs more polls.
func pollTask(conn wire.Conn, taskID string, isResult check.Message) (total time.Duration, err error) {
	for completed := false; !completed && err == nil; {
		var took time.Duration
		took, err = ask(conn, "tasks/get", step{wire.Params{TaskID: taskID, Tasks: true}, check.TaskPolled(isResult, &completed)})
		total += took
	}
	return total, err
}

// awaitTask uses the blocking method of 2025-11-25.
func awaitTask(conn wire.Conn, taskID string, isResult check.Message) (time.Duration, error) {
	return exchange(conn, wire.NewRequest(wire.Handshake, "tasks/result", wire.Params{TaskID: taskID, MayStream: true}), isResult)
}
