package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func addTasks(s *server.Server) {
	s.Tool(greet)
	s.Tool(slowCompute, tasks.Optional())
	s.Tool(failingJob, tasks.Required())
	s.Tool(protocolErrorJob, tasks.Optional())
	s.Tool(confirmDelete, tasks.Optional())
	s.Tool(multiInput, tasks.Optional())
	s.Tool(testToolWithTask, server.Use(askNameFirst), tasks.Required())
}

// greet says hello.
func greet(name string) string { return "Hello, " + name + "!" }

// slowCompute waits for some seconds.
func slowCompute(ctx context.Context, seconds float64, label *string) (string, error) {
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
		return fmt.Sprintf("Computed %s in %v seconds.", *cmp.Or(label, new("it")), seconds), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// failingJob reports an error.
func failingJob() error { return server.Errorf("The job failed.") }

// protocolErrorJob crashes.
func protocolErrorJob() { panic("the job crashed") }

type taskAnswer struct {
	Name    string `json:"name,omitempty"`
	Confirm bool   `json:"confirm,omitempty"`
}

// confirmDelete asks before it would delete a file.
func confirmDelete(ctx *server.Context, filename *string) (string, error) {
	var answer taskAnswer
	err := ctx.Elicit("Delete "+*cmp.Or(filename, new("the file"))+"?", &answer)
	return fmt.Sprint("Confirmed: ", answer.Confirm), err
}

// multiInput asks two questions at once.
func multiInput(ctx *server.Context) (string, error) {
	var name, check taskAnswer
	var both errgroup.Group
	both.Go(func() error { return ctx.Elicit("What is your name?", &name) })
	both.Go(func() error { return ctx.Elicit("Go ahead?", &check) })
	err := both.Wait()
	return fmt.Sprint(name.Name, " said ", check.Confirm), err
}

type askedNameKey struct{}

// askNameFirst runs before the task starts, so its question is a round of the request.
func askNameFirst(ctx *server.Context, next server.Next) (protocol.Result, error) {
	var answer taskAnswer
	if err := ctx.Elicit("What is your name?", &answer, server.Key("user_name")); err != nil {
		return nil, err
	}
	return next(context.WithValue(ctx, askedNameKey{}, answer.Name))
}

// testToolWithTask greets, in a task, the name that was asked for before it.
func testToolWithTask(ctx context.Context) string { return greet(ctx.Value(askedNameKey{}).(string)) }
