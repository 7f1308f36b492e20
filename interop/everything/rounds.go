package main

import (
	"errors"
	"fmt"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func addRoundTools(s *server.Server) {
	s.Tool(testInputRequiredResultElicitation)
	s.Tool(testInputRequiredResultSampling, server.Replayable())
	s.Tool(testInputRequiredResultListRoots)
	s.Tool(testInputRequiredResultRequestState)
	s.Tool(testInputRequiredResultRequestState, server.Name("test_input_required_result_tampered_state"))
	s.Tool(testInputRequiredResultMultiRound)
	s.Tool(testInputRequiredResultMultipleInputs)
	s.Tool(testInputRequiredResultCapabilities)
}

type person struct {
	Name string `json:"name"`
}

// testInputRequiredResultElicitation greets the user by name.
func testInputRequiredResultElicitation(ctx *server.Context) (string, error) {
	// The suite also sends the answer unasked, which only a handler that drives its own rounds can take.
	var user person
	if err := ctx.Request().Answer("user_name", &user); !errors.Is(err, server.ErrNoAnswer) {
		return "Hello, " + user.Name + "!", err
	}
	return "", askNameWith(ctx, protocol.Questions{}, nil)
}

// askNameWith ends a round with the question of the user's name, among others.
func askNameWith(ctx *server.Context, others protocol.Questions, state []byte) (err error) {
	if others["user_name"], err = ctx.Request().Form("What is your name?", new(person)); err != nil {
		return err
	}
	return server.NeedInput(others, state)
}

// testInputRequiredResultSampling asks the client's model a question.
func testInputRequiredResultSampling(ctx *server.Context) (string, error) {
	return sample(ctx, "What is the capital of France?", server.Key("capital_question"))
}

// testInputRequiredResultListRoots names the client's roots.
func testInputRequiredResultListRoots(ctx *server.Context) (string, error) {
	roots, err := ctx.Roots(server.Key("client_roots"))
	return fmt.Sprintf("Roots: %v", roots), err
}

// testInputRequiredResultRequestState asks for a confirmation, and goes on only if its state comes back whole.
func testInputRequiredResultRequestState(ctx *server.Context) (string, error) {
	var answer struct {
		OK bool `json:"ok"`
	}
	err := ctx.Elicit("Please confirm", &answer, server.Key("confirm"))
	return fmt.Sprintf("state-ok, confirmed: %t", answer.OK), err
}

// testInputRequiredResultMultiRound asks two questions, one after the other.
func testInputRequiredResultMultiRound(ctx *server.Context) (string, error) {
	var user person
	if err := ctx.Elicit("Step 1: What is your name?", &user, server.Key("step1")); err != nil {
		return "", err
	}
	var taste struct {
		Color string `json:"color"`
	}
	err := ctx.Elicit("Step 2: What is your favorite color?", &taste, server.Key("step2"))
	return fmt.Sprintf("%s likes %s.", user.Name, taste.Color), err
}

// testInputRequiredResultMultipleInputs asks the user, the model and the client in one round.
func testInputRequiredResultMultipleInputs(ctx *server.Context) (string, error) {
	var (
		request  = ctx.Request()
		user     person
		greeting protocol.CreateMessageResult
		folders  protocol.ListRootsResult
	)
	err := errors.Join(request.Answer("user_name", &user), request.Answer("greeting", &greeting), request.Answer("client_roots", &folders))
	if !errors.Is(err, server.ErrNoAnswer) {
		return fmt.Sprintf("%s %s, you have %d roots.", textOf(&greeting), user.Name, len(folders.Roots)), err
	}
	return "", askNameWith(ctx, protocol.Questions{
		"greeting":     samplingOf("Generate a greeting"),
		"client_roots": &protocol.ListRootsParams{},
	}, []byte("asked"))
}

// testInputRequiredResultCapabilities asks the user if the client can, and otherwise the model.
func testInputRequiredResultCapabilities(ctx *server.Context) (string, error) {
	if ctx.Request().ClientCapabilities().Elicitation != nil {
		return testInputRequiredResultElicitation(ctx)
	}
	return testInputRequiredResultSampling(ctx)
}
